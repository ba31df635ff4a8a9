#include "cli/action_collect.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "cli/action.h"
#include "cli/analyses.h"
#include "cli/collect_options.h"
#include "cli/collect_remote.h"
#include "cli/collect_schedule.h"
#include "cli/collect_target.h"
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

struct run {
    const struct collection_options *options;
    const struct collect_host *host; /* may be NULL */
    pid_t target_pid;
};

static void on_started(void *context, const char *result_dir, pid_t pid)
{
    struct run *run = context;
    const struct collection_options *options = run->options;
    const char *state = options->start_paused || options->resume_after_ns ? ", paused for now" : "";
    run->target_pid = pid;
    if (options->job) {
        if (options->job->rank == 0)
            message_notice("collecting from each rank into %s%s", result_dir, state);
    } else if (options->target_kind == TARGET_SYSTEM)
        message_notice("collecting from every process into %s%s", result_dir, state);
    else if (options->container.id[0])
        message_notice("collecting from container %.*s into %s%s", CONTAINER_SHORT_ID_LENGTH,
                       options->container.id, result_dir, state);
    else
        message_notice("collecting from process %d into %s%s", pid, result_dir, state);
    if (run->host)
        run->host->started(run->host->context, result_dir);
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

static void describe_outcome(const struct collection_outcome *outcome, const struct run *run)
{
    int status = outcome->wait_status;
    const struct job_rank *job = run->options->job;
    AUTO_FREE char *target = job ? string_format("rank %lu", job->rank) : string_copy("the target");
    if (outcome->target_end == TARGET_RUNNING)
        message_notice("process %d is left running", run->target_pid);
    else if (target_failed(outcome) && WIFSIGNALED(status))
        message_warning("%s was killed by signal %d (%s)", target, WTERMSIG(status),
                        strsignal(WTERMSIG(status)));
    else if (target_failed(outcome))
        message_warning("%s exited with status %d", target, WEXITSTATUS(status));
    if (target_failed(outcome) && outcome->failure_hint)
        message_notice("%s", outcome->failure_hint);

    uint64_t samples = outcome->totals.samples;
    if (!outcome->is_last)
        return;
    if (job)
        message_notice("saved the samples of the ranks in %s", outcome->result_dir);
    else if (run->options->rotate_ns)
        message_notice("took %" PRIu64 " samples in all; the last result is %s", samples,
                       outcome->result_dir);
    else if (run->options->ring_buffer_ns)
        message_notice("took %" PRIu64 " samples in all, and saved those of the last %.15g s in %s",
                       samples, (double)run->options->ring_buffer_ns / NS_PER_S,
                       outcome->result_dir);
    else
        message_notice("saved %" PRIu64 " samples in %s", samples, outcome->result_dir);
}

static int exit_status_of(const struct collection_outcome *outcome, bool wants_target_status)
{
    if (!wants_target_status || outcome->target_end == TARGET_RUNNING)
        return target_failed(outcome) ? STATUS_TARGET_FAILED : STATUS_DONE;
    int status = outcome->wait_status;
    return WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool collect(const struct collection_options *options, const struct collect_host *host,
                    struct collection_outcome *outcome, struct error *error)
{
    struct run run = {.options = options, .host = host};
    const struct collection_observer observer = {
        .started = on_started,
        .progress = on_progress,
        .notice = on_notice,
        .warning = on_warning,
        .context = &run,
    };
    bool collected = collection_run(options, &observer, outcome, error);
    status_line_hide();

    /* That nobody reads stderr any more should cost neither the summary nor the exit status. */
    sighandler_t on_broken_pipe = signal(SIGPIPE, SIG_IGN);
    if (host)
        host->ended(host->context);
    if (collected)
        describe_outcome(outcome, &run);
    else if (outcome->result_dir)
        message_warning("what was collected before the failure is in %s", outcome->result_dir);
    signal(SIGPIPE, on_broken_pipe);
    return collected;
}

static bool run_remotely(const struct arguments *arguments, const struct choices *types,
                         int *exit_status, struct error *error)
{
    const struct collection_observer observer = {.notice = on_notice};
    AUTO_FREE char *result_dir = NULL;
    bool wants_summary;
    return collect_wants_summary(arguments, &wants_summary, error) &&
           collect_remotely(arguments, types, &observer, &result_dir, exit_status, error) &&
           (!result_dir || !wants_summary || print_summary(result_dir, error));
}

static bool run_analyses(const struct arguments *arguments, const struct choices *types,
                         const struct collect_host *host, int *exit_status, struct error *error)
{
    bool is_remote = arguments_value(arguments, "target-system", NULL);
    if (is_remote && host) {
        error_usage(error, "-monitor watches this machine, so it takes no -target-system");
        return error_hint(error, "run it there, and reach it through an ssh tunnel");
    }
    if (is_remote)
        return run_remotely(arguments, types, exit_status, error);
    CLEANUP(collect_request_deinit) struct collect_request request;
    if (!collect_request_init(&request, arguments, types, error))
        return false;
    AUTO_FREE char *agent_path = installation_path("lib/libprofagent.so", error);
    if (!agent_path)
        return false;
    request.options.agent_path = agent_path;
    if (host)
        request.options.ring_buffer_ns += host->more_ring_buffer_ns;

    struct collection_outcome outcome = {0};
    bool collected = collect(&request.options, host, &outcome, error);
    AUTO_FREE char *result_dir = outcome.result_dir;
    if (!collected)
        return false;

    *exit_status =
        exit_status_of(&outcome, arguments_switch(arguments, "return-app-exitcode", false));
    return !request.wants_summary || !outcome.is_last || print_summary(result_dir, error);
}

bool collect_run(const struct arguments *arguments, const struct collect_host *host,
                 int *exit_status, struct error *error)
{
    return run_analyses(arguments, &analysis_types, host, exit_status, error);
}

static bool run_collect(const struct arguments *arguments, int *exit_status, struct error *error)
{
    return collect_run(arguments, NULL, exit_status, error);
}

static bool run_collect_with(const struct arguments *arguments, int *exit_status,
                             struct error *error)
{
    return run_analyses(arguments, &collector_types, NULL, exit_status, error);
}

static void print_knobs(const char *analysis)
{
    knobs_print_help(analyses_bits(&analysis_types, analysis));
}

static void print_collector_knobs(UNUSED const char *collector)
{
    knobs_print_help(ANALYSIS_EVENTS);
}

static const char *const examples[] = {
    "prof -collect hotspots -- java -cp . MatrixMultiplication",
    "prof -collect hotspots -target-process java -duration 30",
    "prof -collect hotspots -target-pid 4121 -ring-buffer 60 -duration unlimited",
    "prof -collect hotspots -target-container web -duration 30",
    "prof -collect hotspots -analyze-system -duration 10",
    "prof -collect hotspots -r before -duration 30 -- java -jar server.jar",
    "prof -collect hotspots -knob sampling-interval=1 -- ./matrix",
    NULL,
};

const struct action action_collect = {
    .option.name = "collect",
    .option.short_name = "c",
    .option.argument = "TYPE",
    .option.help = "Profile a program, a running process or the whole system, and print a summary.",
    .option.choices = &analysis_types,
    .option_tables = {collect_target_options, collect_schedule_options, collect_option_table},
    .operands = "[[--] PROGRAM [ARGUMENT...]]",
    .examples = examples,
    .run = run_collect,
    .print_more_help = print_knobs,
};

const struct action action_collect_with = {
    .option.name = "collect-with",
    .option.argument = "COLLECTOR",
    .option.help = "The same as -collect, with events of your choice.",
    .option.choices = &collector_types,
    .option_tables = {collect_target_options, collect_schedule_options, collect_option_table},
    .operands = "[[--] PROGRAM [ARGUMENT...]]",
    .examples =
        (const char *const[]){
            "prof -collect-with runsa -knob event-config=cycles,cache-misses:sa=10007 -- ./matrix",
            "prof -collect-with runsa -knob event-config=page-faults -target-process java -d 30",
            NULL,
        },
    .run = run_collect_with,
    .print_more_help = print_collector_knobs,
};
