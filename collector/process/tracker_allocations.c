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
    bool concludes = false;
    array_for_each(follower, &tracker->followers)
        concludes |= follower->conclude != NULL;
    if (!concludes)
        return false;
    recorder_drop_old(tracker->recorder, now_ns, 0);
    tracker_tell_followers(tracker, conclude, now_ns);
    return true;
}
