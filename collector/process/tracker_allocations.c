#include "collector/process/tracker_allocations.h"

#include "collector/process/tracker_state.h"

void tracker_order_allocations(struct tracker *tracker, uint32_t interval)
{
    tracker->commons.allocation_interval = interval;
}

bool tracker_samples_at(struct tracker *tracker, uint64_t time_ns)
{
    tracker_apply_requests(tracker, time_ns);
    return !tracker_is_paused(tracker);
}

bool tracker_conclude_aside(struct tracker *tracker, uint64_t now_ns)
{
    if (!tracker->follower.conclude)
        return false;
    recorder_drop_old(tracker->recorder, now_ns, 0);
    tracker->follower.conclude(tracker->follower.context, now_ns);
    return true;
}
