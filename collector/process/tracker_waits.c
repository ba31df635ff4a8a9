#include "collector/process/tracker_state.h"

void tracker_add_follower(struct tracker *tracker, const struct follower *follower)
{
    array_push(&tracker->followers, *follower);
}

struct name_pool *tracker_names(struct tracker *tracker)
{
    return &tracker->commons.names;
}

const struct map *tracker_processes(const struct tracker *tracker)
{
    return &tracker->processes;
}

static struct thread *live_thread(struct process *process, pid_t tid)
{
    struct thread *thread =
        process && !process->awaits_exec ? map_get(&process->threads, tid) : NULL;
    return thread && !thread->exited_ns ? thread : NULL;
}

void tracker_on_switch(struct tracker *tracker, uint64_t time_ns, pid_t pid, pid_t tid,
                       enum switch_kind kind)
{
    tracker_apply_requests(tracker, time_ns);
    struct thread *thread = live_thread(map_get(&tracker->processes, pid), tid);
    if (thread)
        tracker_tell_followers(tracker, on_switch, thread, time_ns, kind);
}

void tracker_on_switch_sample(struct tracker *tracker, const struct raw_sample *sample)
{
    struct process *process = map_get(&tracker->processes, sample->pid);
    struct thread *thread = live_thread(process, sample->tid);
    if (thread && !tracker_is_paused(tracker))
        tracker_tell_followers(tracker, on_switch_sample, process, thread, sample);
}

void tracker_cut_waits(struct tracker *tracker, uint64_t time_ns)
{
    tracker_tell_followers(tracker, on_cut, time_ns);
}

/* The samples that a follower reports lead here again. */
void tracker_catch_up(struct tracker *tracker, uint64_t until_ns)
{
    if (tracker->is_catching_up)
        return;
    tracker->is_catching_up = true;
    tracker_tell_followers(tracker, catch_up, until_ns);
    tracker->is_catching_up = false;
}
