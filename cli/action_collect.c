#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "cli/action.h"
#include "cli/collect_options.h"
#include "cli/installation.h"
#include "cli/knobs.h"
#include "cli/message.h"
#include "cli/report_output.h"
#include "cli/status_line.h"
#include "common/buffer.h"
#include "common/cleanup.h"
#include "common/clock.h"

enum {
    SIGNAL_STATUS_BASE = 128
};

static void on_started(void *target_pid, const char *result_dir, pid_t pid)
{
    *(pid_t *)target_pid = pid;
    message_notice("collecting from process %d into %s", pid, result_dir);
}

static void on_progress(UNUSED void *context, const struct collection_progress *progress)
{
    if (message_is_quiet())
        return;
    uint64_t seconds = progress->elapsed_ns / NS_PER_S;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "prof: %" PRIu64 ":%02" PRIu64 " elapsed, %" PRIu64 " samples",
                  seconds / 60, seconds % 60, progress->samples);
    if (progress->lost)
        buffer_printf(&text, ", %" PRIu64 " lost", progress->lost);
    buffer_append_text(&text, ". Ctrl-C stops.");
    status_line_show(buffer_text(&text));
}

static void on_notice(UNUSED void *context, const char *message)
{
    message_notice("%s", message);
}

static void on_warning(UNUSED void *context, const char *message)
{
    message_warning("%s", message);
}

static bool target_failed(const struct collection_outcome *outcome)
{
    return outcome->target_end == TARGET_ENDED && outcome->wait_status != 0;
}

static void describe_outcome(const struct collection_outcome *outcome, pid_t target_pid)
{
    int status = outcome->wait_status;
    if (outcome->target_end == TARGET_RUNNING)
        message_notice("process %d is left running", target_pid);
    else if (target_failed(outcome) && WIFSIGNALED(status))
        message_warning("the target was killed by signal %d (%s)", WTERMSIG(status),
                        strsignal(WTERMSIG(status)));
    else if (target_failed(outcome))
        message_warning("the target exited with status %d", WEXITSTATUS(status));
    message_notice("saved %" PRIu64 " samples in %s", outcome->totals.samples, outcome->result_dir);
}

static int exit_status_of(const struct collection_outcome *outcome, bool wants_target_status)
{
    if (!wants_target_status || outcome->target_end == TARGET_RUNNING)
        return target_failed(outcome) ? STATUS_TARGET_FAILED : STATUS_DONE;
    int status = outcome->wait_status;
    return WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool collect(const struct collection_options *options, struct collection_outcome *outcome,
                    struct error *error)
{
    pid_t target_pid = 0;
    const struct collection_observer observer = {
        .started = on_started,
        .progress = on_progress,
        .notice = on_notice,
        .warning = on_warning,
        .context = &target_pid,
    };
    bool collected = collection_run(options, &observer, outcome, error);
    status_line_hide();

    /* That nobody reads stderr any more should cost neither the summary nor the exit status. */
    sighandler_t on_broken_pipe = signal(SIGPIPE, SIG_IGN);
    if (collected)
        describe_outcome(outcome, target_pid);
    else if (outcome->result_dir)
        message_warning("what was collected before the failure is in %s", outcome->result_dir);
    signal(SIGPIPE, on_broken_pipe);
    return collected;
}

static bool run_collect(const struct arguments *arguments, int *exit_status, struct error *error)
{
    struct collection_options options;
    if (!collect_options_parse(arguments, &options, error))
        return false;
    AUTO_FREE char *agent_path = installation_path("lib/libprofagent.so", error);
    if (!agent_path)
        return false;
    options.agent_path = agent_path;

    struct collection_outcome outcome = {0};
    bool collected = collect(&options, &outcome, error);
    AUTO_FREE char *result_dir = outcome.result_dir;
    if (!collected)
        return false;

    *exit_status =
        exit_status_of(&outcome, arguments_switch(arguments, "return-app-exitcode", false));
    bool wants_summary = arguments_switch(arguments, "summary", !message_is_quiet());
    return !wants_summary || print_summary(result_dir, error);
}

static void print_knobs(UNUSED const char *analysis)
{
    knobs_print_help();
}

static const char *const examples[] = {
    "prof -collect hotspots -- java -cp . MatrixMultiplication",
    "prof -collect hotspots -r before -duration 30 -- java -jar server.jar",
    "prof -collect hotspots -knob sampling-interval=1 -- ./matrix",
    NULL,
};

const struct action action_collect = {
    .option.name = "collect",
    .option.short_name = "c",
    .option.argument = "TYPE",
    .option.help = "Run a program, profile it and its children, and print a summary.",
    .option.choices = &analysis_types,
    .option_tables = {collect_option_table},
    .operands = "[--] PROGRAM [ARGUMENT...]",
    .examples = examples,
    .run = run_collect,
    .print_more_help = print_knobs,
};
