/*
 * Steers a running collection through a socket in its result directory. Only the user who started
 * it, and root, are listened to.
 */
#pragma once

#include <stdint.h>

#include "common/error.h"

#define CONTROL_SOCKET "control"

enum control_verb {
    CONTROL_PAUSE,
    CONTROL_RESUME,
    CONTROL_STOP,
    CONTROL_DETACH,
    CONTROL_MARK,
    CONTROL_STATUS,
    CONTROL_SNAPSHOT,
    CONTROL_VERB_COUNT,
};

enum {
    MAX_CONTROL_TEXT = 4096
};

struct control_request {
    uint32_t verb;
    char text[MAX_CONTROL_TEXT]; /* a mark's name; may be empty */
};

/* Tells how things stand once the request has been carried out. */
struct control_reply {
    uint32_t failed;
    uint32_t is_paused;
    uint32_t collector_pid;
    uint32_t target_pid; /* 0 for the whole system */
    uint64_t elapsed_ns;
    uint64_t samples;
    uint64_t lost;
    uint64_t stored_bytes;
    char text[MAX_CONTROL_TEXT]; /* why it failed; else the absolute path of the result or snapshot
                                  */
};

/* Also true for one that we may not steer. A collector that was killed leaves its socket behind. */
bool control_is_listening(const char *result_dir);

/* `stop`, `detach` and `snapshot` return once their result is whole. */
bool control_send(const char *result_dir, const struct control_request *request,
                  struct control_reply *reply, struct error *error);

/* The collector's side. */
struct control;
struct control *control_create(const char *result_dir, struct error *error);
/* Stops listening. A request that is being served can still be answered. */
void control_close(struct control *control);
void control_destroy(struct control *control);

/* Does not wait. There is no next request until this one is answered. */
bool control_receive(struct control *control, struct control_request *request);
void control_answer(struct control *control, const struct control_reply *reply);
