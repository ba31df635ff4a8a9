#include "cli/monitor_recorder.h"

#include "cli/message.h"
#include "collector/control.h"
#include "common/cleanup.h"
#include "common/clock.h"

#define LONGEST_AFTER_NS (3 * NS_PER_S)

static bool steer(const struct flight_recorder *recorder, const struct control_request *request,
                  struct control_reply *reply, struct error *error)
{
    const char *result_dir = recorder->result_dir;
    return result_dir ? control_send(result_dir, request, reply, error)
                      : error_set(error, "the collection has not started");
}

static void begin(void *recorder, const char *reason)
{
    struct control_request request = {.verb = CONTROL_MARK};
    snprintf(request.text, sizeof(request.text), "capture for %s", reason);
    struct control_reply reply;
    struct error ignored; /* the snapshot would fail too, and say why */
    steer(recorder, &request, &reply, &ignored);
    /* Only now, so that whoever ends the collection on seeing this finds the mark in it. */
    message_notice("taking a capture for %s", reason);
}

static char *save(void *recorder, struct error *error)
{
    struct control_reply reply;
    return steer(recorder, &(struct control_request){.verb = CONTROL_SNAPSHOT}, &reply, error)
               ? string_copy(reply.text)
               : NULL;
}

static void end(UNUSED void *recorder, const char *path, const struct error *failure, bool is_last)
{
    if (path)
        message_notice("saved the capture in %s", path);
    else
        message_warning("the capture was not saved: %s", failure->message);
    if (is_last)
        message_warning("that was the last capture that -max-captures allows");
}

void flight_recorder_init(struct flight_recorder *recorder, const struct monitor_request *request)
{
    *recorder = (struct flight_recorder){
        .after_ns = MIN(request->ring_buffer_ns / 2, LONGEST_AFTER_NS),
    };
    recorder->captures = captures_create(&(struct capture_options){
        .before_ns = request->ring_buffer_ns,
        .after_ns = recorder->after_ns,
        .max_count = request->max_captures,
        .min_gap_ns = request->min_capture_gap_ns,
        .begin = begin,
        .save = save,
        .end = end,
        .context = recorder,
    });
}

void flight_recorder_deinit(struct flight_recorder *recorder)
{
    if (recorder->captures)
        captures_destroy(recorder->captures);
    free(recorder->result_dir);
    *recorder = (struct flight_recorder){0};
}
