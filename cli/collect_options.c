#include "cli/collect_options.h"

#include <math.h>

#include "cli/knobs.h"
#include "cli/value.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"

#define MAX_SECONDS 1e9

struct analysis {
    struct choice choice;
    const char *short_name; /* what {at} stands for */
    enum sampling_mode sampling_mode;
};

static const struct analysis analyses[] = {
    {{"hotspots", "Where CPU time goes."}, "hs", SAMPLING_AUTO},
    {{"advanced-hotspots", "The same with sampling-mode=hw: a sample each millisecond."},
     "ah",
     SAMPLING_HW},
};

static struct choice analysis_at(size_t index)
{
    return index < COUNT_OF(analyses) ? analyses[index].choice : (struct choice){0};
}

const struct choices analysis_types = {
    .noun = "analysis type",
    .at = analysis_at,
    .planned = (const char *const[]){"threading", "concurrency", "locksandwaits", "io",
                                     "memory-consumption", "uarch-exploration",
                                     "general-exploration", NULL},
};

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

const struct cli_option collect_option_table[] = {
    {
        .name = "result-dir",
        .short_name = "r",
        .argument = "DIR",
        .help = "Where the result goes. Default " RESULT_DEFAULT_PATTERN ": @@@ is the next free "
                "number and {at} the analysis type; {pid}, {host} and {time} expand too. A result "
                "that exists is never overwritten.",
    },
    {
        .name = "duration",
        .short_name = "d",
        .argument = "SECONDS",
        .help = "Stop after this long. Default unlimited: until the target ends, or Ctrl-C.",
    },
    {
        .name = "on-stop",
        .argument = "WHAT",
        .help = "What becomes of the target when the collection stops first.",
        .choices = &on_stop_choices,
    },
    {
        .name = "kill-after",
        .argument = "SECONDS",
        .help = "Send SIGKILL to a target that outlives SIGTERM by this long. Default 30.",
    },
    {
        .name = "app-working-dir",
        .argument = "DIR",
        .help = "Start the target in this directory.",
    },
    {
        .name = "knob",
        .short_name = "k",
        .argument = "NAME=VALUE",
        .help = "Set one of the knobs below.",
        .is_repeatable = true,
    },
    {
        .name = "summary",
        .help = "Print the summary on stdout at the end. On by default, unless -quiet is given.",
        .is_default_on = true,
    },
    {
        .name = "return-app-exitcode",
        .help = "Exit with the target's own status, or 128+N if signal N ended it.",
    },
    {0},
};

/* Every type so far is a kind of hotspots, so a list comes down to its most demanding member. */
static bool parse_analysis(const char *list, struct collection_options *options,
                           struct error *error)
{
    AUTO_FREE char *copy = string_copy(list);
    size_t chosen = 0;
    for (char *rest = copy; rest;) {
        size_t index;
        if (!choices_find(&analysis_types, strsep(&rest, ","), &index, error))
            return false;
        chosen = MAX(chosen, index);
    }
    options->analysis = analyses[chosen].choice.name;
    options->result_name.analysis = analyses[chosen].short_name;
    options->sampling_mode = analyses[chosen].sampling_mode;
    return true;
}

static bool parse_seconds(const char *what, const char *text, double least, uint64_t *ns,
                          struct error *error)
{
    double seconds;
    if (!value_parse_decimal(what, text, least, MAX_SECONDS, &seconds, error))
        return false;
    *ns = llround(seconds * NS_PER_S);
    return true;
}

static bool parse_stopping(const struct arguments *arguments, struct collection_options *options,
                           struct error *error)
{
    const char *duration = arguments_value(arguments, "duration", "unlimited");
    if (!text_equals(duration, "unlimited") &&
        !parse_seconds("-duration", duration, 0.001, &options->duration_ns, error))
        return error_hint(error, "give it in seconds, or as `unlimited`");

    size_t on_stop;
    if (!choices_find(&on_stop_choices, arguments_value(arguments, "on-stop", "terminate"),
                      &on_stop, error))
        return false;
    options->detach_on_stop = on_stop == ON_STOP_DETACH;

    return parse_seconds("-kill-after", arguments_value(arguments, "kill-after", "30"), 0,
                         &options->kill_after_ns, error);
}

static bool check_target(const struct collection_options *options, struct error *error)
{
    const char *program = options->command[0];
    if (!program && options->duration_ns)
        error_usage(error, "no program given, and profiling the whole system is not available in "
                           "this version");
    else if (!program || !*program)
        error_usage(error, "no program given");
    else if (!program[strspn(program, "0123456789")])
        error_usage(error,
                    "%s looks like a process id, and attaching with -target-pid is not available "
                    "in this version",
                    program);
    else
        return true;
    return error_hint(error, "name a program to start: prof -collect %s -- PROGRAM [ARGUMENT...]",
                      options->analysis);
}

bool collect_options_parse(const struct arguments *arguments, struct collection_options *options,
                           struct error *error)
{
    *options = (struct collection_options){
        .result_name.pattern = arguments_value(arguments, "result-dir", RESULT_DEFAULT_PATTERN),
        .command = arguments->operands,
        .working_dir = arguments_value(arguments, "app-working-dir", NULL),
        .prof_version = PROF_VERSION,
    };
    if (arguments_value_at(arguments, "result-dir", 1))
        return error_usage(error, "-collect writes one result, but -result-dir was given twice");
    return parse_analysis(arguments->subject, options, error) &&
           parse_stopping(arguments, options, error) && knobs_apply(arguments, options, error) &&
           check_target(options, error);
}
