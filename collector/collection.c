#include "collector/collection_state.h"

#include <sys/resource.h>
#include <sys/syscall.h>

#include "collector/process/tracker_allocations.h"
#include "collector/record/settings.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "result/vocabulary.h"

/* Code and classes go away, so samples are unwound this soon. */
#define DRAIN_PERIOD_NS (10 * NS_PER_MS)
#define CALM_DRAIN_PERIOD_NS (60 * NS_PER_MS)
#define URGENT_DRAIN_PERIOD_NS (2 * NS_PER_MS)
/*
 * Rounds are shorter at first. The sooner we see the first sample of a JVM that is starting, the
 * fewer are cut short; and a JVM that ends waits for the next round, which is this share of its
 * run.
 */
#define ROUNDS_PER_AGE 100
/* Whatever ends a calm is seen a round late, and a round is at most this share of that calm. */
#define ROUNDS_PER_CALM 40
/* However long a round took, we rest for this part of a period. */
#define MIN_REST_PART 4
#define SUBMIT_PERIOD_NS (250 * NS_PER_MS)
#define PROGRESS_PERIOD_NS (250 * NS_PER_MS)
#define FLUSH_PERIOD_NS (500 * NS_PER_MS)
#define SWEEP_PERIOD_NS (2 * NS_PER_S)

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

static bool start_sources(struct collection *collection, struct error *error)
{
    collection->start_ns = monotonic_ns();
    if (!sources_init(&collection->sources, &collection->target, error))
        return false;
    if (target_is_launched(&collection->target))
        jit_support_settle(tracker_jit_support(collection->tracker), &collection->target.child);
    /* Nothing is sampled until the target runs. */
    if (target_is_launched(&collection->target) &&
        !collection_samples_whole_cpus(collection->options))
        collection->start_ns = monotonic_ns();
    return true;
}

static void describe_result(struct collection *collection)
{
    settings_record(collection->series.recorder, &collection->target);
    sources_describe(&collection->sources, collection->series.recorder);
}

static bool start(struct collection *collection, struct error *error)
{
    const struct collection_options *options = collection->options;
    struct series *series = &collection->series;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){hard_file_limit(), hard_file_limit()});
    series->pid = collection->target.pid;
    if (!series_init(series, error) || !target_load_agent(&collection->target, error) ||
        !start_sources(collection, error) || !series_begin(series, collection->start_ns, error))
        return false;

    uint64_t start_ns = collection->start_ns;
    collection->end_ns = options->duration_ns ? start_ns + options->duration_ns : UINT64_MAX;
    collection->reported_ns = collection->flushed_ns = collection->swept_ns = start_ns;
    collection->submitted_ns = start_ns;
    recorder_adopt_kernel_symbols(series->recorder, TAKE(collection->sources.kernel_symbols));
    tracker_set_recorder(collection->tracker, series->recorder);
    describe_result(collection);
    series_flush(series, start_ns);
    if (options->start_paused || options->resume_after_ns)
        tracker_request(collection->tracker, AGENT_PAUSE, start_ns, NULL);
    if (options->resume_after_ns)
        tracker_request(collection->tracker, AGENT_RESUME, start_ns + options->resume_after_ns,
                        NULL);
    /* Before the target runs, so that our line does not come in the middle of its output. */
    collection->observer->started(collection->observer->context, series_dir(series),
                                  collection->target.pid);
    return target_start(&collection->target, error);
}

uint64_t collection_drain(struct collection *collection, bool is_last)
{
    uint64_t now_ns = tracker_begin_drain(collection->tracker);
    sources_drain(&collection->sources, collection->tracker, now_ns, is_last);
    tracker_end_drain(collection->tracker, is_last);
    return now_ns;
}

void collection_flush(struct collection *collection, uint64_t now_ns)
{
    collection->flushed_ns = collection->submitted_ns = now_ns;
    tracker_tidy(collection->tracker, now_ns);
    series_flush(&collection->series, now_ns);
}

struct collection_progress collection_progress_at(const struct collection *collection,
                                                  uint64_t now_ns)
{
    return (struct collection_progress){now_ns - collection->start_ns,
                                        tracker_sample_count(collection->tracker),
                                        tracker_lost_count(collection->tracker)};
}

static void end_result(struct collection *collection, uint64_t now_ns, const char *reason)
{
    tracker_end_result(collection->tracker, now_ns);
    recorder_add_fact(collection->series.recorder, WHOLE_COLLECTION, FACT_END_REASON, reason);
}

static struct stop mind_result_size(struct collection *collection, uint64_t now_ns)
{
    struct series *series = &collection->series;
    uint64_t rotate_ns = collection->options->rotate_ns;
    bool is_full = series_is_full(series),
         is_due = rotate_ns && now_ns - series->start_ns >= rotate_ns;
    /* A last result of a few milliseconds would only push a real one out. */
    if ((!is_full && !is_due) || series->snapshot_dir ||
        now_ns + MIN(rotate_ns / 4, NS_PER_S) >= collection->end_ns)
        return (struct stop){0};
    if (is_full) {
        AUTO_FREE char *warning = string_format(
            "%s has reached the data limit, so %s; raise it with -data-limit MB (0 is none)",
            series_dir(series),
            rotate_ns ? "the next result begins early" : "the collection stops");
        collection->observer->warning(collection->observer->context, warning);
    }
    const char *reason = is_full ? "the data limit was reached" : "the next result began";
    if (!rotate_ns)
        return (struct stop){reason, FATE_AWAIT};
    end_result(collection, now_ns, reason);
    if (!series_rotate(series, now_ns, &collection->failure))
        return (struct stop){"the next result could not be created", FATE_AWAIT};
    describe_result(collection);
    collection_flush(collection, now_ns);
    return (struct stop){0};
}

static bool is_due(uint64_t *last_ns, uint64_t period_ns, uint64_t now_ns)
{
    if (now_ns - *last_ns < period_ns)
        return false;
    *last_ns = now_ns;
    return true;
}

static const char *signal_name(int number)
{
    return number == SIGINT ? "Ctrl-C" : number == SIGTERM ? "SIGTERM" : "SIGHUP";
}

static struct stop do_one_round(struct collection *collection)
{
    struct recorder *recorder = collection->series.recorder;
    if (monotonic_ns() - collection->swept_ns >= SWEEP_PERIOD_NS && recorder_is_idle(recorder)) {
        tracker_sweep(collection->tracker);
        collection->swept_ns = monotonic_ns();
    }
    uint64_t now_ns = collection_drain(collection, false);
    if (now_ns - collection->flushed_ns >= FLUSH_PERIOD_NS)
        collection_flush(collection, now_ns);
    /* The first samples have their files' symbols loaded, best while the target still runs. */
    uint64_t submit_period_ns = MIN((now_ns - collection->start_ns) / 10, SUBMIT_PERIOD_NS);
    /* A sweep waits for an empty queue. */
    if (is_due(&collection->submitted_ns, submit_period_ns, now_ns) ||
        now_ns >= collection->swept_ns + SWEEP_PERIOD_NS)
        recorder_submit(recorder);
    if (is_due(&collection->reported_ns, PROGRESS_PERIOD_NS, now_ns)) {
        struct collection_progress progress = collection_progress_at(collection, now_ns);
        collection->observer->progress(collection->observer->context, &progress);
    }

    if (target_has_ended(&collection->target, now_ns)) {
        /* A terminal's Ctrl-C reaches the target too, which may be the quicker. */
        int number = signals_take_pending(&collection->signals);
        return number ? (struct stop){signal_name(number), FATE_END_IT}
                      : (struct stop){"the target ended", FATE_ENDED};
    }
    /* Our failure is no reason to end the target, as our exit would in a container or a job. */
    if (recorder_has_failed(recorder))
        return (struct stop){"the result could not be written", FATE_AWAIT};
    if (tracker_wants_detach(collection->tracker))
        return (struct stop){"the target asked for it", FATE_AWAIT};
    struct stop stop = mind_result_size(collection, now_ns);
    return stop.reason ? stop : collection_obey_user(collection);
}

static uint64_t round_ns(const struct collection *collection, uint64_t now_ns)
{
    uint64_t share_ns = (now_ns - collection->start_ns) / ROUNDS_PER_AGE;
    if (share_ns < URGENT_DRAIN_PERIOD_NS || tracker_is_urgent(collection->tracker, now_ns))
        return URGENT_DRAIN_PERIOD_NS;
    /* Much of a round's cost is that of waking up, so a steady target gets fewer. */
    uint64_t calm_ns =
        collection->sources.can_wait ? tracker_calm_ns(collection->tracker, now_ns) : 0;
    uint64_t period_ns = MAX(DRAIN_PERIOD_NS, MIN(calm_ns / ROUNDS_PER_CALM, CALM_DRAIN_PERIOD_NS));
    return MIN(share_ns, period_ns);
}

/* The rings fill while we work too, so a round's work comes off the rest that follows it. */
static uint64_t rest_ns(const struct collection *collection, uint64_t woken_ns, uint64_t now_ns)
{
    uint64_t period_ns =
        MIN(round_ns(collection, now_ns), sources_patience_ns(&collection->sources));
    return period_ns - MIN(now_ns - woken_ns, period_ns - period_ns / MIN_REST_PART);
}

static struct stop collect(struct collection *collection)
{
    ask_for_prompt_wakeups();
    struct stop stop = {0};
    uint64_t woken_ns = monotonic_ns();
    for (uint64_t now_ns; !stop.reason; stop = do_one_round(collection)) {
        if ((now_ns = monotonic_ns()) >= collection->end_ns)
            return stop_as_configured(collection, "the duration was over");
        uint64_t wait_ns = rest_ns(collection, woken_ns, now_ns);
        int number = signals_wait(&collection->signals, MIN(wait_ns, collection->end_ns - now_ns));
        woken_ns = monotonic_ns();
        if (number)
            return stop_as_configured(collection, signal_name(number));
    }
    return stop;
}

static bool finish_result(struct collection *collection, struct stop stop,
                          struct collection_outcome *outcome, struct error *error)
{
    struct series *series = &collection->series;
    sources_stop(&collection->sources);
    uint64_t end_ns = collection_drain(collection, true);
    end_result(collection, end_ns, stop.reason);
    AUTO_FREE char *failure = stop.fate == FATE_ENDED ? target_failure(&collection->target) : NULL;
    if (failure)
        recorder_add_fact(series->recorder, WHOLE_COLLECTION, FACT_TARGET_FAILURE, failure);
    tracker_release_agents(collection->tracker);
    outcome->totals = collection_progress_at(collection, end_ns);
    bool is_whole = series_finish(series, end_ns, error);
    outcome->result_dir = string_copy(series_dir(series));
    if (is_whole && collection->failure.message[0]) {
        *error = collection->failure;
        is_whole = false;
    }
    collection_answer_last(collection, is_whole ? NULL : error);
    return is_whole;
}

static void settle_target(struct collection *collection, struct stop stop,
                          struct collection_outcome *outcome)
{
    struct target *target = &collection->target;
    if (!target_is_launched(target)) {
        outcome->target_end = TARGET_NOT_OURS;
        return;
    }
    if (stop.fate == FATE_AWAIT)
        stop.fate = target_await(target, collection->end_ns)
                        ? FATE_ENDED
                        : stop_as_configured(collection, NULL).fate;
    if (stop.fate == FATE_LET_GO) {
        outcome->target_end = TARGET_RUNNING;
        return;
    }
    if (stop.fate == FATE_END_IT)
        target_end(target);
    outcome->target_end = stop.fate == FATE_END_IT ? TARGET_STOPPED : TARGET_ENDED;
    outcome->wait_status = child_reap(&target->child);
    outcome->failure_hint = jit_support_failure_hint(tracker_jit_support(collection->tracker));
}

static bool run(struct collection *collection, struct collection_outcome *outcome,
                struct error *error)
{
    if (!start(collection, error)) {
        target_abandon(&collection->target);
        series_abandon(&collection->series);
        return false;
    }
    struct stop stop = collect(collection);
    bool is_whole = finish_result(collection, stop, outcome, error);
    if (!is_whole && stop.fate == FATE_AWAIT && target_is_launched(&collection->target)) {
        AUTO_FREE char *warning =
            string_format("%s, so the collection stops; the program runs on", error->message);
        collection->observer->warning(collection->observer->context, warning);
    }
    outcome->is_last = series_leave(&collection->series);
    settle_target(collection, stop, outcome);
    return is_whole;
}

bool collection_run(const struct collection_options *options,
                    const struct collection_observer *observer, struct collection_outcome *outcome,
                    struct error *error)
{
    alloc_favour_size();
    *outcome = (struct collection_outcome){0};
    struct collection collection = {.options = options,
                                    .observer = observer,
                                    .series = {.options = options, .observer = observer}};
    collection.tracker = tracker_create(&(struct tracker_options){
        .whole_stacks = options->collect_stacks,
        .follows_children = options->follow_children,
        .sees_others = collection_samples_whole_cpus(options),
        .takes_all = options->target_kind == TARGET_SYSTEM,
        .keeps_account = options->target_kind != TARGET_SYSTEM && !options->has_cpu_mask,
        .runtime_mode = options->runtime_mode,
        .max_open_files = hard_file_limit() / 4,
    });
    tracker_order_allocations(collection.tracker, options->allocation_interval);
    collection.target =
        (struct target){options, observer, collection.tracker, .signals = &collection.signals};
    bool succeeded = target_init(&collection.target, error);
    if (succeeded) {
        signals_init(&collection.signals);
        succeeded = run(&collection, outcome, error);
        signals_deinit(&collection.signals);
    }
    /* First, since a JVM may be waiting for it. */
    tracker_destroy(collection.tracker);
    sources_deinit(&collection.sources);
    series_deinit(&collection.series);
    target_deinit(&collection.target);
    return succeeded;
}
