/* The records that we ask perf_event for, and what they mean. */
#pragma once

#include "collector/perf/ring.h"
#include "collector/process/tracker.h"

/* Sets the fields that decide what is in the records. */
void perf_records_configure(struct perf_event_attr *attributes, bool whole_stacks);

uint64_t perf_record_time_ns(const struct perf_ring *ring);

/* One per ring. */
struct record_reader {
    uint32_t cpu;
    uint64_t period_ns;
    uint64_t throttled_ns;
    uint64_t lost; /* as reported so far */
};

void perf_record_report(struct record_reader *reader, const struct perf_event_header *record,
                        uint64_t time_ns, struct tracker *tracker);
