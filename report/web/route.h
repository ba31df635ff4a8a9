/*
 * Requests, responses and the tables that join them. A path is relative to where its handler is
 * mounted and has no leading slash, so a page that uses relative URLs works under any prefix.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/buffer.h"

enum web_status {
    WEB_OK = 200,
    WEB_BAD_REQUEST = 400,
    WEB_FORBIDDEN = 403,
    WEB_NOT_FOUND = 404,
    WEB_WRONG_METHOD = 405,
    WEB_TOO_MANY_REQUESTS = 429,
    WEB_FAILED = 500,
};

struct web_parameter {
    const char *name;
    const char *value;
};

/* All of it is percent-decoded and untrusted, and lasts until the handler returns. */
struct web_request {
    const char *path;
    bool is_post; /* otherwise GET or HEAD; a request has no body */
    const struct web_parameter *parameters;
    size_t parameter_count;
};

/* Starts as an empty WEB_OK of plain text. */
struct web_response {
    enum web_status status;
    const char *content_type; /* must outlive the handler */
    struct buffer body;
};

typedef void web_handler(void *context, const struct web_request *request,
                         struct web_response *response);

/* One row of a route table. A table ends with a row of zeroes. */
struct web_route {
    /* One that ends in a slash is a mount: it takes all below it, and is cut off the path. */
    const char *path;
    web_handler *handler;
    bool is_post; /* a mount takes every method */
};

/* Calls the route that matches. Failing that, answers with the web file of that name, or 404. */
void web_dispatch(const struct web_route *routes, void *context, const struct web_request *request,
                  struct web_response *response);

/* The first value of a query parameter, or `fallback`. */
const char *web_parameter(const struct web_request *request, const char *name,
                          const char *fallback);

/* Each replaces what the response held. */
void web_respond_file(struct web_response *response, const char *name);
/* Takes the reference to `value`. */
void web_respond_json(struct web_response *response, json_t *value);
void web_respond_error(struct web_response *response, enum web_status status, const char *format,
                       ...) PRINTF_LIKE(3);
