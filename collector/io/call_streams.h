/* The tracepoint events that report a target's I/O calls, with a ring for each kind and CPU. */
#pragma once

#include "collector/perf/ring.h"
#include "collector/perf/sampler.h"
#include "collector/perf/stragglers.h"

enum call_stream_kind {
    STREAM_CLOSES, /* each call that may close a descriptor, as it begins */
    STREAM_CALLS,  /* each transfer and each open, without a stack */
    /* Each transfer for which the ring has room. By size, so that tiny ones crowd out no others. */
    STREAM_SMALL_STACKS,
    STREAM_MEDIUM_STACKS,
    STREAM_LARGE_STACKS,
    STREAM_PERIODIC_STACKS, /* one transfer in STACK_PERIOD */
    STREAM_KIND_COUNT,
};

enum {
    STACK_PERIOD = 251 /* a prime, so as not to fall in step with the target's loops */
};

struct call_stream {
    enum call_stream_kind kind;
    int cpu;
    ARRAY(int) fds; /* one a thread; the first has the ring */
    struct perf_ring ring;
};

struct call_streams {
    struct perf_options options; /* only the scope, its subject and `whole_stacks` count */
    struct perf_event_attr attributes[STREAM_KIND_COUNT];
    char *filters[STREAM_KIND_COUNT];
    ARRAY(struct call_stream) all;
    struct stragglers stragglers; /* STREAM_CALLS has the births */
};

/* Needs call_streams_deinit() even after a failure. */
bool call_streams_init(struct call_streams *streams, const struct perf_options *options,
                       struct error *error);
void call_streams_deinit(struct call_streams *streams);

/* For PERF_RUNNING. */
bool call_streams_add_process(struct call_streams *streams, pid_t pid, struct error *error);
/* See stragglers_check(). */
void call_streams_add_stragglers(struct call_streams *streams, struct tracker *tracker);
/* Closes are still reported, since descriptors are still to be named. */
void call_streams_stop(struct call_streams *streams);

struct call_record {
    struct raw_sample sample; /* without a measure */
    long number;
    uint64_t values[2]; /* the result of a call that returns; the arguments of one that begins */
};

/* False for a record that is no call of a 64-bit program. */
bool call_record_parse(const struct call_streams *streams, const struct call_stream *stream,
                       const struct perf_event_header *header, struct call_record *record);
