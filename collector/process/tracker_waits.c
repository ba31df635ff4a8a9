#include "collector/process/tracker_state.h"

void tracker_set_wait_listener(struct tracker *tracker, const struct wait_listener *listener)
{
    tracker->waits = *listener;
}

struct name_pool *tracker_names(struct tracker *tracker)
{
    return &tracker->commons.names;
}

const struct map *tracker_processes(const struct tracker *tracker)
{
    return &tracker->processes;
}

void tracker_on_switch(struct tracker *tracker, uint64_t time_ns, pid_t pid, pid_t tid,
                       enum switch_kind kind)
{
    tracker_apply_requests(tracker, time_ns);
    struct process *process = map_get(&tracker->processes, pid);
    struct thread *thread = process ? map_get(&process->threads, tid) : NULL;
    if (thread && !thread->exited_ns && !process->awaits_exec && tracker->waits.on_switch)
        tracker->waits.on_switch(tracker->waits.context, process, thread, time_ns, kind);
}

void tracker_on_switch_sample(struct tracker *tracker, const struct raw_sample *sample)
{
    struct process *process = map_get(&tracker->processes, sample->pid);
    struct thread *thread = process ? map_get(&process->threads, sample->tid) : NULL;
    if (thread && !thread->exited_ns && !process->awaits_exec && !tracker_is_paused(tracker) &&
        tracker->waits.on_switch_sample)
        tracker->waits.on_switch_sample(tracker->waits.context, process, thread, sample);
}

void tracker_set_call_listener(struct tracker *tracker, const struct call_listener *listener)
{
    tracker->calls = *listener;
}

void tracker_catch_up_calls(struct tracker *tracker, uint64_t until_ns)
{
    if (tracker->calls.catch_up)
        tracker->calls.catch_up(tracker->calls.context, until_ns);
}

void tracker_tell_thread_end(struct tracker *tracker, struct thread *thread, uint64_t time_ns)
{
    if (tracker->waits.on_exit)
        tracker->waits.on_exit(tracker->waits.context, thread, time_ns);
    if (tracker->calls.on_thread_end)
        tracker->calls.on_thread_end(tracker->calls.context, thread);
}

void tracker_cut_waits(struct tracker *tracker, uint64_t time_ns)
{
    if (tracker->calls.on_cut)
        tracker->calls.on_cut(tracker->calls.context);
    if (tracker->waits.on_cut)
        tracker->waits.on_cut(tracker->waits.context, time_ns);
}
