/* The records that we ask perf_event for, and what they mean. */
#pragma once

#include "collector/perf/event.h"
#include "collector/perf/ring.h"
#include "collector/process/tracker.h"

/* Sets the fields that decide what is in the records. */
void perf_records_configure(struct perf_event_attr *attributes, bool whole_stacks);

uint64_t perf_record_time_ns(const struct perf_ring *ring);

/* The part of a sample that follows its registers. */
void perf_record_read_stack(struct cursor *in, struct raw_sample *sample);

struct task_record {
    pid_t pid, parent_pid, tid, parent_tid;
};

/* NULL for any other record. */
const struct task_record *perf_record_fork(const struct perf_event_header *record);

struct sampled_event {
    const struct perf_event *event;
    uint32_t number; /* from 1 */
    double scale;    /* makes up for the time in which it had no counter */
    bool is_for_waits;
};

static inline double perf_multiplexing_scale(uint64_t whole_ns, uint64_t counted_ns)
{
    return counted_ns && counted_ns < whole_ns ? (double)whole_ns / (double)counted_ns : 1;
}

/* One per ring. */
struct record_reader {
    uint32_t cpu;
    uint64_t period_ns;
    struct map events; /* the sampled_events by their ids; any other id is the clock's */
    uint64_t throttled_ns;
    uint64_t cpu_wide_switches;
    uint64_t lost; /* as reported so far */
};

void perf_record_report(struct record_reader *reader, const struct perf_event_header *record,
                        uint64_t time_ns, struct tracker *tracker);
