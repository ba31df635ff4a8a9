#include "collector/collection.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "collector/launch/child.h"
#include "collector/launch/java_command.h"
#include "collector/perf/sampler.h"
#include "collector/procfs.h"
#include "collector/record/platform.h"
#include "collector/signals.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "result/vocabulary.h"

/* Code and classes go away, so samples are unwound this soon. */
#define DRAIN_PERIOD_NS (10 * NS_PER_MS)
#define URGENT_DRAIN_PERIOD_NS (2 * NS_PER_MS)
#define SUBMIT_PERIOD_NS (50 * NS_PER_MS)
#define PROGRESS_PERIOD_NS (250 * NS_PER_MS)
#define FLUSH_PERIOD_NS (500 * NS_PER_MS)
#define SWEEP_PERIOD_NS (2 * NS_PER_S)

struct collection {
    const struct collection_options *options;
    const struct collection_observer *observer;
    struct collection_outcome *outcome;
    struct signals signals;
    struct child child;
    struct tracker *tracker;
    struct perf_sampler *sampler;
    struct recorder *recorder;
    uint64_t start_ns;
};

static rlim_t hard_file_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_max;
}

/* Asks for short time slices, which on Linux 6.12 and later wakes us sooner on a busy machine. */
static void ask_for_prompt_wakeups(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) == 0 &&
        attributes.policy == 0) {
        attributes.runtime_ns = 300 * NS_PER_US;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

static void record_settings(struct collection *collection)
{
    const struct collection_options *options = collection->options;
    AUTO_FREE char *command = command_text(options->command);
    AUTO_FREE char *working_dir = realpath(options->working_dir ? options->working_dir : ".", NULL);
    AUTO_FREE char *period = string_format("%lu", options->period_ns);
    const char *const facts[][2] = {
        {FACT_ANALYSIS, options->analysis},
        {FACT_PROF_VERSION, options->prof_version},
        {FACT_COMMAND, command},
        {FACT_WORKING_DIR, working_dir},
        {FACT_SAMPLING_MODE, "hw"},
        {FACT_SAMPLING_REASON,
         options->sampling_mode == SAMPLING_HW ? "asked for" : "perf_event is permitted"},
        {FACT_SAMPLING_INTERVAL, period},
        {FACT_SAMPLING_SCOPE, options->per_cpu ? "per-cpu" : "thread"},
        {FACT_STACKS, options->collect_stacks ? "true" : "false"},
        {FACT_KERNEL_HIDDEN, perf_sampler_kernel_hidden(collection->sampler)},
    };
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (facts[i][1])
            recorder_add_fact(collection->recorder, WHOLE_COLLECTION, facts[i][0], facts[i][1]);
    platform_record(collection->recorder);
    recorder_flush(collection->recorder, collection->start_ns);
}

static bool fork_target(struct collection *collection, struct error *error)
{
    const struct collection_options *options = collection->options;
    AUTO_FREE char *program = child_find_program(options->command[0], options->working_dir, error);
    CLEANUP(java_command_deinit) struct java_command java = {0};
    if (!program ||
        !java_command_init(&java, options, program, tracker_agent_token(collection->tracker),
                           error) ||
        !child_init(&collection->child,
                    &(struct child_plan){program, java.arguments.items, options->working_dir,
                                         java.tool_options},
                    error))
        return false;
    tracker_add_launched(collection->tracker, collection->child.pid, java.agent_absence);
    if (options->agent_policy == AGENT_OFF)
        tracker_set_agent_absence(collection->tracker, "java-agent=off");
    return true;
}

static bool prepare(struct collection *collection, struct error *error)
{
    const struct collection_options *options = collection->options;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){hard_file_limit(), hard_file_limit()});
    struct result_name name = options->result_name;
    name.pid = collection->child.pid;
    if (!(collection->outcome->result_dir = result_directory_create(&name, error)))
        return false;
    struct perf_options perf = {options->period_ns, options->collect_stacks, options->per_cpu};
    if (!(collection->sampler = perf_sampler_create(&perf, collection->child.pid, error)))
        return false;
    collection->start_ns = monotonic_ns();
    if (!(collection->recorder =
              recorder_create(collection->outcome->result_dir, collection->start_ns, error)))
        return false;
    tracker_set_recorder(collection->tracker, collection->recorder);
    record_settings(collection);
    return true;
}

static bool start(struct collection *collection, struct error *error)
{
    if (prepare(collection, error)) {
        collection->observer->started(collection->observer->context,
                                      collection->outcome->result_dir, collection->child.pid);
        if (child_release(&collection->child, collection->options->command[0], error))
            return true;
    } else {
        child_abandon(&collection->child);
    }
    struct error ignored;
    if (collection->recorder)
        recorder_finish(collection->recorder, collection->start_ns, &ignored);
    AUTO_FREE char *empty_result = TAKE(collection->outcome->result_dir);
    if (empty_result)
        result_directory_remove(empty_result);
    return false;
}

static void drain(struct collection *collection, bool is_last)
{
    tracker_begin_drain(collection->tracker);
    perf_sampler_drain(collection->sampler, collection->tracker, is_last);
    tracker_end_drain(collection->tracker, is_last);
}

static struct collection_progress progress_at(const struct collection *collection, uint64_t now_ns)
{
    return (struct collection_progress){now_ns - collection->start_ns,
                                        tracker_sample_count(collection->tracker),
                                        tracker_lost_count(collection->tracker)};
}

static bool is_due(uint64_t *last_ns, uint64_t period_ns, uint64_t now_ns)
{
    if (now_ns - *last_ns < period_ns)
        return false;
    *last_ns = now_ns;
    return true;
}

/* Returns what ended it, in words; NULL if the target did. */
static const char *collect(struct collection *collection)
{
    const struct collection_options *options = collection->options;
    uint64_t start_ns = collection->start_ns,
             end_ns = options->duration_ns ? start_ns + options->duration_ns : UINT64_MAX;
    uint64_t submit_ns = 0, progress_ns = start_ns, flush_ns = start_ns, sweep_ns = start_ns;
    for (uint64_t now_ns = start_ns; now_ns < end_ns; now_ns = monotonic_ns()) {
        uint64_t wait_ns = tracker_is_urgent(collection->tracker, now_ns) ? URGENT_DRAIN_PERIOD_NS
                                                                          : DRAIN_PERIOD_NS;
        wait_ns = MIN(wait_ns, perf_sampler_patience_ns(collection->sampler));
        int signal_number = signals_wait(&collection->signals, MIN(wait_ns, end_ns - now_ns));
        if (signal_number)
            return signal_number == SIGINT    ? "Ctrl-C"
                   : signal_number == SIGTERM ? "SIGTERM"
                                              : "SIGHUP";
        if (child_has_ended(&collection->child))
            return NULL;
        if (recorder_has_failed(collection->recorder))
            return "the result could not be written";

        if (now_ns - sweep_ns >= SWEEP_PERIOD_NS && recorder_is_idle(collection->recorder)) {
            tracker_sweep(collection->tracker);
            sweep_ns = now_ns;
        }
        now_ns = monotonic_ns();
        drain(collection, false);
        if (is_due(&flush_ns, FLUSH_PERIOD_NS, now_ns)) {
            tracker_tidy(collection->tracker, now_ns);
            recorder_flush(collection->recorder, now_ns);
        }
        if (is_due(&submit_ns, SUBMIT_PERIOD_NS, now_ns))
            recorder_submit(collection->recorder);
        if (is_due(&progress_ns, PROGRESS_PERIOD_NS, now_ns)) {
            struct collection_progress progress = progress_at(collection, now_ns);
            collection->observer->progress(collection->observer->context, &progress);
        }
    }
    return "the duration was over";
}

/* Those that a terminal's Ctrl-C would reach: a daemon has left the process group. */
static void signal_targets(const struct collection *collection, const struct pid_list *followed,
                           int number)
{
    struct process_stat target, other;
    if (procfs_read_stat(collection->child.pid, &target))
        array_for_each(pid, &followed->pids)
            if (*pid != collection->child.pid && procfs_read_stat(*pid, &other) &&
                other.group == target.group && other.start_ticks >= target.start_ticks)
                kill(*pid, number);
    kill(collection->child.pid, number);
}

static void end_target(struct collection *collection, const struct pid_list *followed)
{
    const struct collection_observer *observer = collection->observer;
    signal_targets(collection, followed, SIGTERM);
    uint64_t asked_ns = monotonic_ns(), limit_ns = collection->options->kill_after_ns;
    bool has_told = false;
    for (uint64_t waited_ns = 0; !child_has_ended(&collection->child);
         waited_ns = monotonic_ns() - asked_ns) {
        /* Only someone who has been told is taken to mean it. */
        if (waited_ns >= limit_ns ||
            (signals_wait(&collection->signals, MIN(PROGRESS_PERIOD_NS, limit_ns - waited_ns)) &&
             has_told)) {
            observer->warning(observer->context,
                              "the target did not end on SIGTERM, so it is killed");
            signal_targets(collection, followed, SIGKILL);
            return;
        }
        if (!has_told && waited_ns >= 2 * NS_PER_S) {
            observer->notice(
                observer->context,
                "the result is saved; waiting for the target to end (Ctrl-C kills it)");
            has_told = true;
        }
    }
}

static bool finish(struct collection *collection, const char *stop_reason, struct error *error)
{
    struct collection_outcome *outcome = collection->outcome;
    perf_sampler_stop(collection->sampler);
    uint64_t end_ns = monotonic_ns();
    drain(collection, true);
    tracker_tidy(collection->tracker, end_ns);
    recorder_add_fact(collection->recorder, WHOLE_COLLECTION, FACT_END_REASON,
                      stop_reason ? stop_reason : "the target ended");
    outcome->totals = progress_at(collection, end_ns);
    CLEANUP(pid_list_deinit) struct pid_list followed = {0};
    tracker_list_live(collection->tracker, &followed);
    tracker_release_agents(collection->tracker);
    bool is_whole = recorder_finish(collection->recorder, end_ns, error);

    /* Our own failure is no reason to end the target. */
    if (stop_reason && (collection->options->detach_on_stop || !is_whole)) {
        outcome->target_end = TARGET_RUNNING;
        return is_whole;
    }
    if (stop_reason)
        end_target(collection, &followed);
    outcome->target_end = stop_reason ? TARGET_STOPPED : TARGET_ENDED;
    outcome->wait_status = child_reap(&collection->child);
    return is_whole;
}

bool collection_run(const struct collection_options *options,
                    const struct collection_observer *observer, struct collection_outcome *outcome,
                    struct error *error)
{
    *outcome = (struct collection_outcome){0};
    struct collection collection = {.options = options, .observer = observer, .outcome = outcome};
    collection.tracker = tracker_create(&(struct tracker_options){
        .whole_stacks = options->collect_stacks,
        .follows_children = true,
        .sees_others = options->per_cpu,
        .max_open_files = hard_file_limit() / 4,
    });
    bool succeeded = fork_target(&collection, error);
    if (succeeded) {
        signals_init(&collection.signals);
        if ((succeeded = start(&collection, error))) {
            ask_for_prompt_wakeups();
            succeeded = finish(&collection, collect(&collection), error);
        }
        signals_deinit(&collection.signals);
    }
    if (collection.sampler)
        perf_sampler_destroy(collection.sampler);
    tracker_destroy(collection.tracker);
    return succeeded;
}
