#include "collector/waits/waiter.h"

#include "common/cleanup.h"
#include "common/clock.h"

/* The pieces of a wait grow with its age, so that idle threads take little room. */
#define MIN_PIECE_NS (500 * NS_PER_MS)
#define MAX_PIECE_NS (10 * NS_PER_S)
/* The kernel's figures for a thread that is not blocked lag by a tick and a turn in the queue. */
#define POLLING_NOISE_NS (50 * NS_PER_MS)

#define MIN_HOLDER_AGE_NS (10 * NS_PER_MS)

enum {
    /* A holder is looked up again once it is older than this part of the wait. */
    HOLDER_AGE_RATIO = 8,
    /* A ledger stays open for so many looks, to have witnesses enough. */
    LOOKS_PER_SETTLEMENT = 100
};

struct waiter *waiter_create(struct wait_commons *commons, const struct subject *thread,
                             uint64_t since_ns)
{
    struct waiter *waiter = NEW(struct waiter);
    waiter->commons = commons;
    waiter->subject = *thread;
    thread_probe_init(&waiter->probe, thread->pid, thread->tid);
    waiter->began_ns = waiter->recorded_ns = waiter->looked_ns = waiter->settled_ns = since_ns;
    return waiter;
}

void waiter_destroy(struct waiter *waiter)
{
    thread_probe_deinit(&waiter->probe);
    sighting_release(waiter->sighting);
    sighting_release(waiter->early.sighting);
    sighting_release(waiter->sampled);
    wait_ledger_deinit(&waiter->ledger);
    free(waiter);
}

struct period {
    struct waiter *waiter;
    uint64_t start_ns, end_ns;
};

static void record(void *context, const struct sighting *sighting, uint64_t time_ns, uint64_t count)
{
    const struct period *period = context;
    const struct subject *subject = &period->waiter->subject;
    const struct wait_commons *commons = period->waiter->commons;
    struct process *process = map_get(tracker_processes(commons->tracker), subject->pid);
    struct thread *thread = process ? map_get(&process->threads, subject->tid) : NULL;
    if (!thread || thread->subject.thread_start_ns != subject->thread_start_ns || !time_ns)
        return;
    if (!sighting)
        sighting = thread_is_jvms_own(process, thread) ? commons->unseen_idle : commons->unseen;
    if (commons->is_io_only && sighting->kind != WAIT_IO)
        return;
    struct raw_sample sample = {
        .time_ns = period->start_ns,
        .measure = {{METRIC_WAIT_TIME, UNIT_NANOSECONDS},
                    time_ns,
                    period->end_ns - period->start_ns,
                    commons->has_switches ? MIN(count, (uint64_t)UINT32_MAX) : 0,
                    sighting->kind},
        .object = sighting->object,
        .peer_tid = sighting->holder_tid,
    };
    tracker_record(commons->tracker, process, thread,
                   (struct unwound_sample){&sample, &sighting->stack, sighting->flags,
                                           .task = sighting->task});
}

void waiter_account(struct waiter *waiter, uint64_t until_ns)
{
    if (until_ns <= waiter->recorded_ns || waiter->state == WAITER_RUNNING)
        return;
    struct period piece = {waiter, waiter->recorded_ns, until_ns};
    uint64_t time_ns = until_ns - piece.start_ns, count = piece.start_ns == waiter->began_ns;
    waiter->recorded_ns = until_ns;
    if (waiter->state == WAITER_PREEMPTED) {
        waiter->queued_ns += time_ns;
        waiter->queued_count += count;
    } else if (waiter->sighting) {
        record(&piece, waiter->sighting, time_ns, count);
    } else if (waiter->state == WAITER_BLOCKED) {
        uint64_t length_ns = waiter->commons->has_switches ? until_ns - waiter->began_ns : 0;
        wait_ledger_add_unseen(&waiter->ledger, length_ns, time_ns, count);
    }
}

bool waiter_needs_sighting(const struct waiter *waiter, uint64_t now_ns)
{
    uint64_t age_ns = waiter->sighted_ns - waiter->began_ns;
    return !waiter->sighting ||
           (waiter->sighting->has_holder &&
            now_ns >= waiter->sighted_ns + MAX(age_ns / HOLDER_AGE_RATIO, MIN_HOLDER_AGE_NS));
}

void waiter_set_sighting(struct waiter *waiter, struct sighting *sighting, uint64_t time_ns)
{
    if (!sighting)
        return;
    if (waiter->sighting && waiter->sighting->hash != sighting->hash)
        waiter_account(waiter, waiter->sighted_ns + (time_ns - waiter->sighted_ns) / 2);
    sighting_release(waiter->sighting);
    waiter->sighting = sighting;
    waiter->sighted_ns = time_ns;
}

void waiter_enter(struct waiter *waiter, enum waiter_state state, uint64_t time_ns)
{
    sighting_release(waiter->sighting);
    waiter->sighting = NULL;
    waiter->state = state;
    waiter->began_ns = waiter->recorded_ns = time_ns;
}

/*
 * A thread that has been woken shows no stack, and on a busy machine a short wait may be mostly
 * that. The kernel's figures tell how much of what has no stack it can have been.
 */
static void record_share(void *context, const struct sighting *sighting, uint64_t time_ns,
                         uint64_t count)
{
    struct waiter *waiter = ((const struct period *)context)->waiter;
    uint64_t in_queue_ns = waiter->times.queued_ns - waiter->settled_queue_ns;
    if (!sighting && waiter->commons->has_switches && in_queue_ns > waiter->queued_ns) {
        uint64_t woken_ns = MIN(time_ns, in_queue_ns - waiter->queued_ns);
        waiter->queued_ns += woken_ns;
        waiter->queued_count += woken_ns == time_ns ? count : 0;
        time_ns -= woken_ns;
    }
    record(context, sighting, time_ns, count);
}

static void settle(struct waiter *waiter, uint64_t now_ns)
{
    if (now_ns <= waiter->settled_ns)
        return;
    if (waiter->unexplained_ns > (waiter->was_seen_blocked ? 0 : (int64_t)POLLING_NOISE_NS)) {
        wait_ledger_add_unseen(&waiter->ledger, 0, waiter->unexplained_ns, 0);
        waiter->unexplained_ns = 0;
    }
    struct period period = {waiter, waiter->settled_ns, now_ns};
    wait_ledger_settle(&waiter->ledger, record_share, &period);
    waiter->settled_queue_ns = waiter->times.queued_ns;
    record(&period, waiter->commons->queued, waiter->queued_ns, waiter->queued_count);
    waiter->queued_ns = waiter->queued_count = 0;
    waiter->was_seen_blocked = false;
    waiter->settled_ns = now_ns;
}

/* A polled thread is known to have waited only until the last look. */
static uint64_t known_until(const struct waiter *waiter, uint64_t time_ns)
{
    return waiter->commons->has_switches ? time_ns : MIN(time_ns, waiter->looked_ns);
}

void waiter_tidy(struct waiter *waiter, uint64_t now_ns)
{
    uint64_t piece_ns =
        MIN(MAX(waiter->recorded_ns - waiter->began_ns, MIN_PIECE_NS), MAX_PIECE_NS);
    if (now_ns >= waiter->recorded_ns + piece_ns &&
        (waiter->sighting || waiter->state != WAITER_UNKNOWN))
        waiter_account(waiter, known_until(waiter, now_ns));
    uint64_t open_ns =
        MIN(MAX(LOOKS_PER_SETTLEMENT * waiter->commons->round_ns, MIN_PIECE_NS), MAX_PIECE_NS);
    if (now_ns < waiter->settled_ns + open_ns)
        return;
    if (waiter->state == WAITER_PREEMPTED)
        waiter_account(waiter, now_ns);
    settle(waiter, now_ns);
}

void waiter_cut(struct waiter *waiter, uint64_t time_ns)
{
    waiter_adopt_sighting(waiter, time_ns);
    waiter_account(waiter, known_until(waiter, time_ns));
    settle(waiter, time_ns);
    if (!tracker_is_paused(waiter->commons->tracker))
        return;
    /* It was not looked at during the pause. */
    waiter->looked_ns = time_ns;
    if (!waiter->commons->has_switches)
        waiter_restart(waiter, time_ns);
}

void waiter_restart(struct waiter *waiter, uint64_t time_ns)
{
    sighting_release(TAKE(waiter->sampled));
    waiter_enter(waiter, WAITER_UNKNOWN, time_ns);
    waiter->looked_ns = time_ns;
    waiter->unexplained_ns = 0;
}
