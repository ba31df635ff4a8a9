#include "cli/collect_target.h"

#include "cli/message.h"
#include "cli/value.h"
#include "collector/attach/process_search.h"
#include "collector/container/container_search.h"
#include "common/text.h"

enum {
    ON_STOP_TERMINATE,
    ON_STOP_DETACH,
};

static const struct choices on_stop_choices = {
    .noun = "-on-stop value",
    .items =
        (const struct choice[]){
            [ON_STOP_TERMINATE] = {"terminate", "Send it SIGTERM (default)."},
            [ON_STOP_DETACH] = {"detach", "Leave it running."},
            {0},
        },
};

const struct cli_option collect_target_options[] = {
    {"target-pid", NULL, "PID", .help = "Attach to this running process. It is never ended."},
    {"target-process", NULL, "NAME",
     .help = "Attach to the one process with this executable, main class or jar."},
    {"target-container", NULL, "NAME",
     .help = "Attach to every process of the running container with this name or id."},
    {"analyze-system",
     .help = "Profile every process, while PROGRAM runs if one is given. Needs privileges. Implied "
             "by -duration with no target."},
    {"follow-child", .help = "Profile the processes that the target starts, too. On by default.",
     .is_default_on = true},
    {"app-working-dir", NULL, "DIR", .help = "Start PROGRAM in this directory."},
    {"on-stop", NULL, "WHAT", .help = "What becomes of PROGRAM when the collection stops first.",
     .choices = &on_stop_choices},
    {"kill-after", NULL, "SECONDS",
     .help = "Send SIGKILL to a PROGRAM that outlives SIGTERM by this long. Default 30."},
    {"return-app-exitcode",
     .help = "Exit with PROGRAM's own status, or 128+N if signal N ended it."},
    {"agent-token", NULL, "TOKEN", .is_hidden = true},
    {0},
};

static const char *const attach_options[] = {"-target-pid", "-target-process", "-target-container"};

static bool parse_fate(const struct arguments *arguments, struct collection_options *options,
                       struct error *error)
{
    size_t on_stop;
    if (!choices_find(&on_stop_choices, arguments_value(arguments, "on-stop", "terminate"),
                      &on_stop, error))
        return false;
    options->detach_on_stop = on_stop == ON_STOP_DETACH;
    return value_parse_seconds("-kill-after", arguments_value(arguments, "kill-after", "30"), 0,
                               &options->kill_after_ns, error);
}

static bool check_one_target(const struct arguments *arguments, struct error *error)
{
    const char *given[2 * COUNT_OF(attach_options) + 1];
    size_t count = 0;
    for (size_t repeat = 0; repeat < 2; repeat++)
        for (size_t i = 0; i < COUNT_OF(attach_options); i++)
            if (arguments_value_at(arguments, attach_options[i] + 1, repeat))
                given[count++] = attach_options[i];
    if (arguments_switch(arguments, "analyze-system", false))
        given[count++] = "-analyze-system";
    else if (arguments->operands[0])
        given[count++] = "a program to start";
    if (count < 2)
        return true;
    error_usage(error, "one target at a time: found %s and %s", given[0], given[1]);
    return error_hint(error, "leave one out; -analyze-system alone profiles every process");
}

static bool check_program(const struct collection_options *options, struct error *error)
{
    const char *program = options->command[0];
    if (!program || !*program) {
        error_usage(error, "no program given");
        return error_hint(error,
                          "start one with `prof -collect %s -- PROGRAM [ARGUMENT...]`, or use "
                          "-target-pid PID, -target-process NAME or -analyze-system",
                          options->analysis);
    }
    if (program[strspn(program, "0123456789")])
        return true;
    error_usage(error, "%s looks like a process id, not a program", program);
    return error_hint(error, "attach to it with -target-pid %s", program);
}

static const char *given_launch_option(const struct arguments *arguments)
{
    if (arguments_value(arguments, "app-working-dir", NULL))
        return "-app-working-dir";
    if (text_equals(arguments_value(arguments, "on-stop", ""), "terminate"))
        return "-on-stop terminate";
    if (arguments_value(arguments, "kill-after", NULL))
        return "-kill-after";
    return arguments_switch(arguments, "return-app-exitcode", false) ? "-return-app-exitcode"
                                                                     : NULL;
}

static bool check_nothing_is_launched(const struct arguments *arguments, struct error *error)
{
    const char *option = given_launch_option(arguments);
    if (!option)
        return true;
    error_usage(error, "%s is for a program that prof starts", option);
    return error_hint(error, "leave it out: a process that is running already is left as it is");
}

/* For an option that takes every process of something. */
static bool check_many_targets(const char *option, const struct collection_options *options,
                               struct error *error)
{
    if (options->agent_policy == AGENT_ON) {
        error_usage(
            error,
            "java-agent=on does not go with %s, which loads nothing into the JVMs that it finds",
            option);
        return error_hint(error, "leave the knob out, since Java frames are named without the "
                                 "agent too, or attach to one JVM with -target-pid");
    }
    if (options->follow_children)
        return true;
    error_usage(error, "-no-follow-child does not go with %s, which profiles every process",
                option);
    return error_hint(error, "leave one of them out");
}

static bool find_pid(const struct arguments *arguments, pid_t *pid, struct error *error)
{
    const char *name = arguments_value(arguments, "target-process", NULL);
    if (name)
        return process_search(name, pid, error);
    uint64_t number;
    if (!value_parse_integer("-target-pid", arguments_value(arguments, "target-pid", ""), 1,
                             INT32_MAX, &number, error))
        return error_hint(error, "-target-process NAME finds a process by its name");
    *pid = (pid_t)number;
    return true;
}

static enum target_kind kind_of(const struct arguments *arguments)
{
    for (size_t i = 0; i < COUNT_OF(attach_options); i++)
        if (arguments_value(arguments, attach_options[i] + 1, NULL))
            return TARGET_ATTACH;
    bool is_implied = !arguments->operands[0] && arguments_value(arguments, "duration", NULL);
    return arguments_switch(arguments, "analyze-system", is_implied) ? TARGET_SYSTEM
                                                                     : TARGET_LAUNCH;
}

bool collect_target_parse(const struct arguments *arguments, struct collection_options *options,
                          struct error *error)
{
    options->target_kind = kind_of(arguments);
    options->command = arguments->operands;
    options->working_dir = arguments_value(arguments, "app-working-dir", NULL);
    options->follow_children = arguments_switch(arguments, "follow-child", true);
    options->agent_token = arguments_value(arguments, "agent-token", NULL);
    options->renames_result = options->agent_token;
    if (options->agent_token && !arguments_value(arguments, "target-pid", NULL))
        return error_usage(error, "-agent-token goes with -target-pid");

    bool launches = options->target_kind == TARGET_LAUNCH || options->command[0];
    if (!parse_fate(arguments, options, error) || !check_one_target(arguments, error) ||
        !(launches ? check_program(options, error) : check_nothing_is_launched(arguments, error)))
        return false;
    const char *container = arguments_value(arguments, "target-container", NULL);
    if (container)
        return check_many_targets("-target-container", options, error) &&
               container_search(container, &options->container, &options->pid, error);
    if (options->target_kind == TARGET_ATTACH)
        return find_pid(arguments, &options->pid, error);
    if (options->target_kind == TARGET_LAUNCH)
        return true;
    if (!check_many_targets("-analyze-system", options, error))
        return false;
    if (!arguments_switch(arguments, "analyze-system", false))
        message_notice("no target is given, so every process is profiled, as with -analyze-system");
    return true;
}
