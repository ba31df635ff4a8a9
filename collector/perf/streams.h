/* The open events of a sampler, for each thread and CPU, and the ring of each CPU. */
#pragma once

#include "collector/perf/records.h"
#include "collector/perf/sampler.h"
#include "collector/perf/stragglers.h"

struct cpu_stream {
    /* For each thread in turn, the clock's and then those of the other events. */
    ARRAY(int) fds;
    struct perf_ring ring;
    struct record_reader reader;
    uint64_t switch_event_id; /* the one opened last */
    uint64_t lost_by_closed;  /* the losses of those before it */
};

struct perf_streams {
    struct perf_options options;
    struct perf_event_attr clock;
    ARRAY(struct sampled_event) events;
    ARRAY(struct cpu_stream) cpus;
    size_t ring_size;
    bool switches_are_off;
    struct stragglers stragglers;
};

/* Needs perf_streams_deinit() even after a failure. */
bool perf_streams_init(struct perf_streams *streams, const struct perf_options *options,
                       struct error *error);
void perf_streams_deinit(struct perf_streams *streams);

/* For PERF_RUNNING. */
bool perf_streams_add_process(struct perf_streams *streams, pid_t pid, struct error *error);

/* Call after each drain of the rings. */
void perf_streams_add_stragglers(struct perf_streams *streams, struct tracker *tracker);
/* Only with `reports_switches`. If it fails they are off. */
bool perf_streams_report_switches(struct perf_streams *streams, bool is_on);

size_t perf_streams_record_size(const struct perf_streams *streams);

struct perf_totals {
    uint64_t running_ns; /* for how long it was being counted */
    uint64_t lost;       /* 0 before Linux 6.0 */
};

/* Of the event with this number, or with 0 of the clock, over all threads. */
struct perf_totals perf_streams_read(const struct perf_streams *streams,
                                     const struct cpu_stream *stream, uint32_t number);
