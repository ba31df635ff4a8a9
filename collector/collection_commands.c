/* What a running collection does on a -command. */
#include "collector/collection_state.h"
#include "collector/process/tracker_allocations.h"
#include "common/cleanup.h"
#include "common/clock.h"

/* With no failure, the answer names `dir`. */
static void answer(struct collection *collection, const char *dir, const struct error *failure)
{
    const struct series *series = &collection->series;
    struct collection_progress progress = collection_progress_at(collection, monotonic_ns());
    struct control_reply reply = {
        .failed = failure != NULL,
        .is_paused = tracker_is_paused(collection->tracker),
        .collector_pid = getpid(),
        .target_pid = collection->target.pid,
        .elapsed_ns = progress.elapsed_ns,
        .samples = progress.samples,
        .lost = progress.lost,
        .stored_bytes = series->recorder ? recorder_stored_bytes(series->recorder) : 0,
    };
    AUTO_FREE char *path = realpath(dir, NULL);
    snprintf(reply.text, sizeof(reply.text), "%s", failure ? failure->message : path ? path : dir);
    control_answer(series->control, &reply);
}

struct stop collection_obey_user(struct collection *collection)
{
    struct series *series = &collection->series;
    struct control_request request;
    struct error error;
    if (series->snapshot_dir && recorder_end_snapshot(series->recorder, &error)) {
        AUTO_FREE char *dir = TAKE(series->snapshot_dir);
        answer(collection, dir, error.message[0] ? &error : NULL);
    }
    if (!series->control || !control_receive(series->control, &request))
        return (struct stop){0};

    if (request.verb == CONTROL_STOP)
        return stop_as_configured(collection, "-command stop");
    if (request.verb == CONTROL_DETACH)
        return (struct stop){"-command detach", FATE_LET_GO};
    if (request.verb == CONTROL_PAUSE || request.verb == CONTROL_RESUME)
        tracker_request(collection->tracker,
                        request.verb == CONTROL_PAUSE ? AGENT_PAUSE : AGENT_RESUME, monotonic_ns(),
                        NULL);
    else if (request.verb == CONTROL_MARK)
        tracker_request(collection->tracker, AGENT_MARK, monotonic_ns(), request.text);
    uint64_t now_ns = collection_drain(collection, false);
    if (request.verb != CONTROL_SNAPSHOT) {
        answer(collection, series_dir(series), NULL);
        return (struct stop){0};
    }
    tracker_cut_waits(collection->tracker, now_ns);
    collection_flush(collection, now_ns);
    bool has_aside = tracker_conclude_aside(collection->tracker, now_ns);
    if (!series_begin_snapshot(series, &error))
        answer(collection, series_dir(series), &error);
    if (has_aside)
        recorder_restart_segment(series->recorder, now_ns);
    return (struct stop){0};
}

void collection_answer_last(struct collection *collection, const struct error *failure)
{
    const struct series *series = &collection->series;
    /* A snapshot that failed has been removed. */
    struct error snapshot_failure;
    if (series->snapshot_dir && !failure)
        answer(collection, series->snapshot_dir,
               result_directory_check(series->snapshot_dir, &snapshot_failure) ? NULL
                                                                               : &snapshot_failure);
    else if (series->control)
        answer(collection, series_dir(series), failure);
}
