/* A waiter whose every switch is reported. Looks only have to find the stacks. */
#include "collector/waits/waiter.h"
#include "common/cleanup.h"
#include "common/clock.h"

/* Longer waits are seen often enough by looking, which also tells their objects. */
#define MAX_SAMPLED_WAIT_NS (512 * NS_PER_US)
#define MAX_PURSUIT_NS (150 * NS_PER_US)

void waiter_adopt_sighting(struct waiter *waiter, uint64_t time_ns)
{
    if (!waiter->early.sighting || waiter->early.time_ns > time_ns)
        return;
    struct sighting *sighting = TAKE(waiter->early.sighting);
    if (waiter->early.time_ns < waiter->began_ns ||
        (waiter->state != WAITER_BLOCKED && waiter->state != WAITER_UNKNOWN)) {
        sighting_release(sighting);
        return;
    }
    if (!waiter->sighting)
        waiter->stands_for_ns = waiter->early.gap_ns;
    waiter_set_sighting(waiter, sighting, waiter->early.time_ns);
}

/* A sample comes just before its switch. */
void waiter_follow_sample(struct waiter *waiter, uint64_t time_ns, enum switch_kind kind)
{
    if (!waiter->sampled || kind == SWITCH_BLOCKED)
        return;
    uint64_t length_ns = time_ns - waiter->sampled_ns;
    if (kind == SWITCH_IN && length_ns < MAX_SAMPLED_WAIT_NS)
        wait_ledger_add_witness(&waiter->ledger, waiter->sampled,
                                waiter->commons->has_switches ? length_ns : 0,
                                length_ns * waiter->sampled_count);
    sighting_release(TAKE(waiter->sampled));
}

void waiter_on_switch(struct waiter *waiter, uint64_t time_ns, enum switch_kind kind)
{
    waiter->has_switched = true;
    waiter_follow_sample(waiter, time_ns, kind);
    if (kind != SWITCH_IN) {
        if (waiter->state == WAITER_RUNNING && time_ns > waiter->began_ns) {
            waiter->commons->load.switches++;
            waiter->commons->load.running_ns += time_ns - waiter->began_ns;
        }
        waiter_enter(waiter, kind == SWITCH_BLOCKED ? WAITER_BLOCKED : WAITER_PREEMPTED, time_ns);
        return;
    }
    waiter_adopt_sighting(waiter, time_ns);
    waiter_account(waiter, time_ns);
    if (waiter->sighting && waiter->state == WAITER_BLOCKED)
        wait_ledger_add_witness(&waiter->ledger, waiter->sighting, time_ns - waiter->began_ns,
                                waiter->stands_for_ns);
    waiter_enter(waiter, WAITER_RUNNING, time_ns);
}

void waiter_on_switch_sample(struct waiter *waiter, struct sighting *sighting, uint64_t time_ns,
                             uint64_t count)
{
    sighting_release(waiter->sampled);
    waiter->sampled = sighting;
    waiter->sampled_ns = time_ns;
    waiter->sampled_count = count;
}

/* A thread that keeps the CPU that it had when the reports began is in none of them. */
static bool has_kept_its_cpu(const struct waiter *waiter, const struct schedule_times *before)
{
    return waiter->state == WAITER_UNKNOWN && !waiter->sighting &&
           waiter->times.arrivals == before->arrivals &&
           waiter->times.running_ns > before->running_ns;
}

static bool read_wait(struct waiter *waiter, const struct watched_thread *watched,
                      const struct blocked_call *call)
{
    waiter->early.time_ns = monotonic_ns();
    waiter->early.sighting =
        lookout_read(waiter->commons->lookout, watched, call, waiter->times.arrivals);
    return waiter->early.sighting;
}

/*
 * A first reading finds the caches cold, and a wait of some tens of microseconds outruns it. The
 * thread's next wait at the same place is read much faster, and stands in for it.
 */
static void pursue(struct waiter *waiter, const struct watched_thread *watched, uint64_t place)
{
    uint64_t until_ns = monotonic_ns() + MAX_PURSUIT_NS;
    struct blocked_call call;
    while (monotonic_ns() < until_ns && thread_probe_times(&waiter->probe, &waiter->times))
        if (thread_probe_call(&waiter->probe, &call) == PROBE_BLOCKED &&
            (call_place(&call) != place || read_wait(waiter, watched, &call)))
            return;
}

bool waiter_look(struct waiter *waiter, const struct watched_thread *watched)
{
    uint64_t now_ns = monotonic_ns(), gap_ns = now_ns - MIN(now_ns, waiter->looked_ns);
    waiter->looked_ns = now_ns;
    /* The records are a moment old, so one that has been switching may be anywhere by now. */
    bool may_wait_unseen =
        waiter->has_switched || waiter->state == WAITER_BLOCKED || waiter->state == WAITER_UNKNOWN;
    waiter->has_switched = false;
    const struct schedule_times before = waiter->times;
    struct blocked_call call;
    if (!waiter_needs_sighting(waiter, now_ns) || waiter->early.sighting || !may_wait_unseen ||
        !thread_probe_times(&waiter->probe, &waiter->times))
        return false;
    if (!before.arrivals)
        waiter->settled_queue_ns = waiter->times.queued_ns;
    enum probe_answer answer = thread_probe_call(&waiter->probe, &call);
    if (answer == PROBE_RUNNABLE && has_kept_its_cpu(waiter, &before)) {
        waiter_enter(waiter, WAITER_RUNNING, now_ns);
        return true;
    }
    if (answer != PROBE_BLOCKED)
        return false;
    waiter->early.gap_ns = gap_ns;
    if (!read_wait(waiter, watched, &call))
        pursue(waiter, watched, call_place(&call));
    return false;
}
