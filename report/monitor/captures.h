/*
 * What the flight recorder has saved, and the limits on saving more. A capture is saved on a thread
 * of its own, one at a time. Any thread may call these functions.
 */
#pragma once

#include <stdint.h>

#include "common/error.h"
#include "report/web/route.h"

struct capture_options {
    uint64_t before_ns, after_ns; /* how much a capture holds around its moment */
    uint64_t max_count;
    uint64_t min_gap_ns; /* from any capture to the next automatic one */

    /* These are called on the capture's thread, and may take long. */
    void (*begin)(void *context, const char *reason);
    char *(*save)(void *context, struct error *error); /* the result's path, to be freed */
    /* `path` is NULL after a failure. */
    void (*end)(void *context, const char *path, const struct error *failure, bool is_last);
    void *context;
};

struct captures;

struct captures *captures_create(const struct capture_options *options);
/* One that still waits for its `after_ns` fails. No other call may be running. */
void captures_destroy(struct captures *captures);

/* `reason` is printable. If a limit forbids it for now, the error says which. */
bool captures_request(struct captures *captures, const char *reason, bool is_automatic,
                      uint64_t unix_ms, struct error *error);

/* {before, after, limit, captures: [{time, reason, path, failure}]}; times are in ms. */
json_t *captures_describe(struct captures *captures);

/* A web_handler of the captures, for one thread: NUMBER/ is the viewer of that capture. */
void captures_serve(void *context, const struct web_request *request,
                    struct web_response *response);
