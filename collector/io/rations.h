/*
 * Limits the stacks that are copied. Some events ask for one with every call, but their
 * rings get their room back only at a fixed rate, and the kernel copies nothing into a full ring.
 */
#pragma once

#include "collector/io/call_streams.h"

/* Steps over the stream's next record, in the place of perf_ring_advance(). */
void rations_advance(struct call_stream *stream, const struct perf_event_header *record);
void rations_refill(struct call_streams *streams, uint64_t elapsed_ns);
