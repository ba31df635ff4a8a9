/* Keeps a waiter for each thread, and tells it what the tracker hears. */
#include "collector/waits/waits.h"

#include <sys/sysinfo.h>

#include "collector/waits/waits_state.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "result/vocabulary.h"

#define FUNCTION_UNSEEN_WAIT "[wait, stack not seen]"
#define FUNCTION_CPU_WAIT "[waiting for a CPU]"

#define TIDY_PERIOD_NS (100 * NS_PER_MS)
#define RECORD_PERIOD_NS (500 * NS_PER_MS)

static void end_waiter(struct wait_source *waits, struct waiter *waiter, uint64_t time_ns)
{
    if (waits->commons.has_switches && waiter->state == WAITER_RUNNING)
        concurrency_set(&waits->concurrency, waits->concurrency.running - 1, time_ns);
    waiter_cut(waiter, time_ns);
    waiter_destroy(map_remove(&waits->waiters, waiter->subject.tid));
}

struct waiter *waits_waiter_of(struct wait_source *waits, const struct thread *thread)
{
    const struct subject *subject = &thread->subject;
    struct waiter *waiter = map_get(&waits->waiters, subject->tid);
    if (waiter && waiter->subject.thread_start_ns == subject->thread_start_ns)
        return waiter;
    if (waiter)
        end_waiter(waits, waiter, waits->drained_ns);
    waiter =
        waiter_create(&waits->commons, subject, MAX(subject->thread_start_ns, waits->start_ns));
    map_put(&waits->waiters, subject->tid, waiter);
    return waiter;
}

static void on_switch(void *context, struct thread *thread, uint64_t time_ns, enum switch_kind kind)
{
    struct wait_source *waits = context;
    struct waiter *waiter = waits_waiter_of(waits, thread);
    if (!waits->commons.has_switches) {
        waiter_follow_sample(waiter, time_ns, kind);
        return;
    }
    size_t others = waits->concurrency.running - (waiter->state == WAITER_RUNNING);
    concurrency_set(&waits->concurrency, others + (kind == SWITCH_IN), time_ns);
    waiter_on_switch(waiter, time_ns, kind);
}

static void on_switch_sample(void *context, struct process *process, struct thread *thread,
                             const struct raw_sample *sample)
{
    struct wait_source *waits = context;
    waiter_on_switch_sample(waits_waiter_of(waits, thread),
                            lookout_unwind(waits->commons.lookout, process, thread, sample),
                            sample->time_ns, sample->measure.weight * waits->valve.burst_ratio);
}

static void on_thread_end(void *context, const struct thread *thread, uint64_t time_ns)
{
    struct wait_source *waits = context;
    struct waiter *waiter = map_get(&waits->waiters, thread->subject.tid);
    if (waiter)
        end_waiter(waits, waiter, time_ns);
}

static void record_concurrency(struct wait_source *waits, uint64_t time_ns)
{
    struct tracker *tracker = waits->commons.tracker;
    bool is_wanted = !waits->commons.is_io_only && !tracker_is_paused(tracker);
    concurrency_record(&waits->concurrency, is_wanted ? tracker_recorder(tracker) : NULL, time_ns);
}

static void on_cut(void *context, uint64_t time_ns)
{
    struct wait_source *waits = context;
    map_for_each(entry, &waits->waiters)
        waiter_cut(entry->value, time_ns);
    record_concurrency(waits, time_ns);
}

/* What was lost may have come at any time since the last drain. */
static void on_loss(void *context, uint64_t time_ns)
{
    struct wait_source *waits = context;
    if (!waits->commons.has_switches)
        return;
    map_for_each(entry, &waits->waiters) {
        waiter_account(entry->value, waits->drained_ns);
        waiter_restart(entry->value, time_ns);
    }
    concurrency_set(&waits->concurrency, 0, time_ns);
}

static void tidy(struct wait_source *waits, uint64_t now_ns)
{
    waits->tidied_ns = now_ns;
    ARRAY(struct waiter *) ended = {0};
    map_for_each(entry, &waits->waiters) {
        struct waiter *waiter = entry->value;
        if (waits_find_thread(waits, &waiter->subject).thread)
            waiter_tidy(waiter, now_ns);
        else
            array_push(&ended, waiter);
    }
    array_for_each(waiter, &ended)
        end_waiter(waits, *waiter, now_ns);
    array_deinit(&ended);
    if (now_ns >= waits->concurrency.recorded_ns + RECORD_PERIOD_NS) {
        record_concurrency(waits, now_ns);
        lookout_sweep(waits->commons.lookout);
    }
}

/* Sightings hold the tracker's names and binaries, and the tracker is destroyed before us. */
static void let_go(struct wait_source *waits)
{
    struct wait_commons *commons = &waits->commons;
    map_for_each(entry, &waits->waiters)
        waiter_destroy(entry->value);
    map_deinit(&waits->waiters);
    lookout_destroy(TAKE(commons->lookout));
    jvm_watches_deinit(&waits->jvms);
    array_deinit(&waits->round);
}

static void describe(const struct source *source, struct recorder *recorder)
{
    const struct wait_source *waits = (const struct wait_source *)source;
    bool has_switches = waits->commons.has_switches && !waits->has_polled;
    recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_WAIT_TIMING,
                      has_switches ? "switches" : "polling");
}

/* The valve has just opened or closed. */
static void change_timing(struct wait_source *waits, uint64_t now_ns)
{
    on_cut(waits, now_ns);
    waits->commons.has_switches = !waits->commons.has_switches;
    waits->has_polled = true;
    describe(&waits->source, tracker_recorder(waits->commons.tracker));
    concurrency_set(&waits->concurrency, 0, now_ns);
    map_for_each(entry, &waits->waiters) {
        if (waits->commons.has_switches)
            waiter_restart(entry->value, monotonic_ns());
        else
            waiter_begin_polling(entry->value, now_ns);
    }
}

static void drain(struct source *source, struct tracker *tracker, uint64_t now_ns, bool is_last)
{
    struct wait_source *waits = (struct wait_source *)source;
    tracker_apply_requests(tracker, now_ns);
    waits->drained_ns = now_ns;
    if (!waits->commons.is_io_only)
        jvm_watches_poll(&waits->jvms, tracker);
    if (is_last) {
        on_cut(waits, now_ns);
        let_go(waits);
        return;
    }
    if (switch_valve_adjust(&waits->valve, &waits->commons.load, now_ns) !=
        waits->commons.has_switches)
        change_timing(waits, now_ns);
    if (tracker_is_paused(tracker))
        waits->round_began_ns = now_ns;
    else if (now_ns >= waits->next_look_ns)
        waits_look_round(waits, now_ns);
    if (now_ns >= waits->tidied_ns + TIDY_PERIOD_NS)
        tidy(waits, now_ns);
}

static uint64_t patience_ns(const struct source *source)
{
    const struct wait_source *waits = (const struct wait_source *)source;
    uint64_t now_ns = monotonic_ns();
    return tracker_is_paused(waits->commons.tracker)
               ? UINT64_MAX
               : waits->next_look_ns - MIN(now_ns, waits->next_look_ns);
}

static struct sighting *create_marker(struct tracker *tracker, const char *name,
                                      enum wait_kind kind)
{
    struct sighting marker = {.kind = kind};
    frame_list_add(&marker.stack, (struct frame){.name = name_pool_get(tracker_names(tracker),
                                                                       KIND_MARKER, name)});
    return sighting_create(marker);
}

/* Its name has gone with the tracker. */
static void destroy_marker(struct sighting *marker)
{
    marker->stack.frames.count = 0;
    sighting_release(marker);
}

static void destroy(struct source *source)
{
    struct wait_source *waits = (struct wait_source *)source;
    if (waits->commons.lookout)
        let_go(waits);
    destroy_marker(waits->commons.unseen);
    destroy_marker(waits->commons.unseen_idle);
    destroy_marker(waits->commons.queued);
    free(waits);
}

struct source *wait_source_create(const struct target *target, struct source *perf_sampler,
                                  struct error *error)
{
    static const struct source_type type = {drain, destroy, patience_ns, .describe = describe};
    const struct collection_options *options = target->options;
    struct tracker *tracker = target->tracker;
    if (!thread_probe_check(target->pid, error)) {
        error_prefix(error, "waits cannot be collected");
        return NULL;
    }
    struct wait_source *waits = NEW(struct wait_source);
    waits->source.type = &type;
    waits->commons = (struct wait_commons){
        .tracker = tracker,
        .lookout = lookout_create(tracker, options->collect_stacks),
        .has_switches = perf_sampler != NULL,
        .is_io_only = !(options->analyses & ANALYSIS_THREADING),
        .unseen = create_marker(tracker, FUNCTION_UNSEEN_WAIT, WAIT_OTHER),
        .unseen_idle = create_marker(tracker, FUNCTION_UNSEEN_WAIT, WAIT_IDLE),
        .queued = create_marker(tracker, FUNCTION_CPU_WAIT, WAIT_CPU),
    };
    switch_valve_init(&waits->valve, perf_sampler);
    waits->cpu_count = get_nprocs();
    waits->start_ns = waits->drained_ns = waits->round_began_ns = monotonic_ns();
    waits->concurrency.changed_ns = waits->concurrency.recorded_ns = waits->start_ns;
    tracker_add_follower(tracker, &(struct follower){waits, .on_thread_end = on_thread_end,
                                                     .on_cut = on_cut, .on_switch = on_switch,
                                                     .on_switch_sample = on_switch_sample,
                                                     .on_loss = on_loss});
    return &waits->source;
}
