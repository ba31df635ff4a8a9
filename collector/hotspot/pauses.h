/* A JVM's GC pauses and safepoints, from its performance counters. None with -XX:-UsePerfData. */
#pragma once

#include "collector/hotspot/hotspot.h"

struct pauses;

/* Borrows the reader, but may be destroyed after it. */
struct pauses *pauses_create(struct hotspot *jvm);
void pauses_destroy(struct pauses *pauses);

typedef void pause_visitor(void *context, enum span_kind kind, const char *name, uint64_t start_ns,
                           uint64_t end_ns);

/*
 * Gives those that have ended since the last call. Lengths are exact. Several of one kind come as
 * one, and a pause may be placed as late as the call.
 */
void pauses_poll(struct pauses *pauses, pause_visitor *visit, void *context);
