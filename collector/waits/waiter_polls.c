/*
 * A waiter that is only polled. A wait is known from the first look that sees it to the last. The
 * kernel's figures tell how long the thread was blocked besides, and each wait that was seen is a
 * witness for half of the gaps before and after it.
 */
#include "collector/waits/waiter.h"
#include "common/cleanup.h"
#include "common/clock.h"

/* A wait that ended while its stack was being read is of a kind with the others at its place. */
static void add_witness(struct waiter *waiter, uint64_t gap_ns)
{
    struct sighting *sighting = waiter->sighting
                                    ? waiter->sighting
                                    : wait_ledger_witness_at(&waiter->ledger, 0, waiter->place);
    wait_ledger_add_witness(&waiter->ledger, sighting, 0, gap_ns / 2);
}

static void account_for_gap(struct waiter *waiter, const struct schedule_times *times,
                            uint64_t now_ns)
{
    uint64_t queued_ns = times->queued_ns - waiter->times.queued_ns;
    uint64_t arrivals = times->arrivals - waiter->times.arrivals;
    if (waiter->state == WAITER_BLOCKED) {
        waiter_account(waiter, waiter->looked_ns);
        add_witness(waiter, now_ns - waiter->looked_ns);
        /* The way back to a CPU is part of the wait. */
        queued_ns -= arrivals ? queued_ns / arrivals : queued_ns;
        waiter->was_seen_blocked = true;
    }
    uint64_t running_ns = times->running_ns - waiter->times.running_ns;
    waiter->commons->load.switches += arrivals;
    waiter->commons->load.running_ns += running_ns;
    waiter->queued_ns += queued_ns;
    waiter->unexplained_ns += (int64_t)(now_ns - waiter->timed_ns - queued_ns - running_ns);
}

bool waiter_poll(struct waiter *waiter, const struct watched_thread *watched)
{
    struct schedule_times times;
    uint64_t now_ns = monotonic_ns(), gap_ns = now_ns - MIN(now_ns, waiter->looked_ns);
    if (!thread_probe_times(&waiter->probe, &times))
        return false;
    bool goes_on = waiter->state == WAITER_BLOCKED && times.arrivals == waiter->times.arrivals;
    if (goes_on)
        waiter->looked_ns = waiter->timed_ns = now_ns;
    if (goes_on && !waiter_needs_sighting(waiter, now_ns))
        return false;

    struct blocked_call call;
    bool is_blocked = thread_probe_call(&waiter->probe, &call) == PROBE_BLOCKED;
    bool has_run =
        times.running_ns != waiter->times.running_ns || times.arrivals != waiter->times.arrivals;
    /* The figures of a thread in the queue stand still. */
    if (!goes_on && (has_run || is_blocked)) {
        if (waiter->state != WAITER_UNKNOWN)
            account_for_gap(waiter, &times, now_ns);
        waiter->times = times;
        waiter->timed_ns = now_ns;
        waiter_enter(waiter, is_blocked ? WAITER_BLOCKED : WAITER_RUNNING, now_ns);
    }
    waiter->looked_ns = now_ns;
    if (!is_blocked)
        return has_run && !goes_on;
    waiter_set_sighting(
        waiter, lookout_read(waiter->commons->lookout, watched, &call, times.arrivals), now_ns);
    waiter->was_seen_blocked = true;
    waiter->place = call_place(&call);
    if (!goes_on)
        add_witness(waiter, gap_ns);
    return false;
}

/* The figures were read for the sighting, and hold for as long as its wait goes on. */
void waiter_begin_polling(struct waiter *waiter, uint64_t time_ns)
{
    sighting_release(TAKE(waiter->early.sighting));
    if (!waiter->sighting) {
        waiter_restart(waiter, time_ns);
        return;
    }
    waiter->state = WAITER_BLOCKED;
    waiter->looked_ns = waiter->timed_ns = time_ns;
}
