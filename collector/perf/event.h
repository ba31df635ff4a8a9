/* An event to sample beside the CPU's clock, from the name that a user knows it by. */
#pragma once

#include <linux/perf_event.h>

#include "collector/raw_sample.h"
#include "common/array.h"
#include "common/error.h"

struct perf_event {
    char *name; /* of its metric */
    /* Only what selects the event: its type, its configuration, and the modes that it excludes. */
    struct perf_event_attr selector;
    uint64_t period;   /* events from one sample to the next */
    uint32_t factor;   /* how many of the metric's units one event is */
    bool is_optional;  /* left out where the CPU lacks it */
    bool starts_group; /* it is to be counted at the same moments as those after it */
};

struct perf_events {
    struct perf_event *items;
    size_t count;
    size_t capacity;
};

/*
 * Takes a name of libpfm4's or perf's, a raw code such as r01c2, or a tracepoint such as
 * sched:sched_switch. The period is a default for its kind, and the metric has the event's name.
 */
bool perf_event_init(struct perf_event *event, const char *name, struct error *error);
void perf_events_deinit(struct perf_events *events);
const struct perf_event *perf_events_find(const struct perf_events *events, const char *name);

/* Whether it is counted by a PMU, whose few counters events may have to take turns on. */
static inline bool perf_event_needs_counter(const struct perf_event *event)
{
    uint32_t type = event->selector.type;
    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT;
}

/* Tries them on this machine, before the target starts, and drops the optional ones that fail. */
bool perf_events_check(struct perf_events *events, struct error *error);
