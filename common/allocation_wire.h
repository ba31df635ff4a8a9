/*
 * What the two allocation samplers send, each through sample memory of its own (see sample_wire.h).
 *
 * Points fall among a thread's allocated bytes at random, an interval apart on average, and an
 * allocation that is hit is sampled. So one of `size` bytes has the chance 1 - exp(-size/interval).
 */
#pragma once

#include "common/sample_wire.h"

#define ALLOCATION_MEMORY_PREFIX "prof-allocations-" /* and the collector's token */
#define MALLOC_LIBRARY "libprofmalloc.so"
/* As SAMPLE_VARIABLE, with the interval for a period. A JVM's agent then waits for its order. */
#define MALLOC_VARIABLE "PROF_MALLOC"

/* To `allocation_interval` in the agent's channel. */
enum allocation_answer {
    ALLOCATIONS_UNANSWERED,
    ALLOCATIONS_STARTED,
    ALLOCATIONS_UNSUPPORTED, /* before JDK 11 */
    ALLOCATIONS_TAKEN,       /* another collector, or another agent, samples them */
    ALLOCATIONS_NOT_BUILT,   /* the agent was compiled with the headers of an older JDK */
    ALLOCATIONS_FAILED,
};

/* Before the registers of a SAMPLE_ALLOCATION, whose weight is the size. */
struct allocation_preamble {
    uint64_t id; /* that a SAMPLE_FREED will name; 0 if nobody watches for that */
    /* How many samples it stands for, where others were left out to bound the cost. */
    float scale;
    float live_scale;
};
