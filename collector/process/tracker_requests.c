/* Carries out pauses, marks, tasks and the naming of threads, each when its time has come. */
#include "collector/process/tracker_state.h"

void tracker_request(struct tracker *tracker, enum agent_record_type type, uint64_t time_ns,
                     const char *name)
{
    request_queue_add(&tracker->commons.requests,
                      (struct request){type, time_ns, .name = name ? string_copy(name) : NULL});
}

bool tracker_is_paused(const struct tracker *tracker)
{
    return tracker->paused_ns || tracker->wants_detach;
}

bool tracker_wants_detach(const struct tracker *tracker)
{
    return tracker->wants_detach;
}

void tracker_record_pause(struct tracker *tracker, uint64_t until_ns)
{
    if (!tracker->paused_ns || until_ns <= tracker->paused_ns)
        return;
    recorder_add_span(tracker->recorder, WHOLE_COLLECTION, SPAN_PAUSE, NULL, tracker->paused_ns,
                      until_ns);
    tracker->paused_ns = until_ns;
}

static void apply_to_thread(struct tracker *tracker, struct process *process, struct thread *thread,
                            const struct request *request)
{
    if (request->type == AGENT_THREAD_NAME) {
        thread_set_java_name(thread, request->name, request->time_ns);
        return;
    }
    process->is_sampled = thread->is_mentioned = true;
    if (request->type == AGENT_TASK_BEGIN)
        thread_begin_task(thread, request->depth, request->name, request->time_ns,
                          tracker->recorder);
    else if (request->type == AGENT_TASK_END)
        thread_end_tasks(thread, request->depth, request->time_ns, tracker->recorder);
}

static void apply(struct tracker *tracker, const struct request *request)
{
    struct process *process =
        request->inner_tid ? map_get(&tracker->processes, request->pid) : NULL;
    struct thread *thread = process ? process_find_inner_thread(process, request->inner_tid) : NULL;
    if (thread)
        apply_to_thread(tracker, process, thread, request);
    if (request->type == AGENT_DETACH ||
        request->type == (tracker->paused_ns ? AGENT_RESUME : AGENT_PAUSE))
        tracker_cut_waits(tracker, request->time_ns);
    switch (request->type) {
    case AGENT_PAUSE:
        if (!tracker->paused_ns)
            tracker->paused_ns = MAX(request->time_ns, 1);
        tracker->was_paused = true;
        break;
    case AGENT_RESUME:
        tracker_record_pause(tracker, request->time_ns);
        tracker->paused_ns = 0;
        break;
    case AGENT_DETACH:
        tracker->wants_detach = true;
        break;
    case AGENT_MARK:
        recorder_add_span(tracker->recorder, thread ? &thread->subject : WHOLE_COLLECTION,
                          SPAN_MARK, request->name, request->time_ns, request->time_ns);
        break;
    default:
        break;
    }
}

void tracker_apply_requests(struct tracker *tracker, uint64_t until_ns)
{
    tracker_catch_up(tracker, until_ns);
    for (struct request request;
         request_queue_take(&tracker->commons.requests, until_ns, &request);) {
        tracker_tell_followers(tracker, before_change, request.time_ns);
        tracker->stirred_ns = tracker->drain_ns;
        apply(tracker, &request);
        free(request.name);
    }
}
