/*
 * The viewer: pages that show a result, or the difference of two. They are either served, or
 * written with their data into one file. docs/viewer.md describes them.
 */
#pragma once

#include "report/query.h"
#include "report/sink.h"
#include "report/web/route.h"

struct viewer;

/*
 * Shows the samples that `query` selects. `baseline` is the result to compare with, or NULL. All
 * three must outlive the viewer, which one thread at a time may use.
 */
struct viewer *viewer_create(const struct result *result, const struct result *baseline,
                             const struct query *query, struct error *error);
void viewer_destroy(struct viewer *viewer);
DEFINE_CLEANUP(struct viewer, viewer_destroy)

/* A web_handler whose context is the viewer. It may be mounted under any prefix. */
void viewer_serve(void *viewer, const struct web_request *request, struct web_response *response);

/* Does now what the first page would wait for. Another thread may be serving meanwhile. */
void viewer_prepare(struct viewer *viewer);

/* Writes the page that needs no server. A failure to write is left in the sink. */
bool viewer_write_page(struct viewer *viewer, struct sink *sink, struct error *error);
