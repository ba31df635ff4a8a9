/* Samples with perf_event's cpu-clock, into one ring per CPU. */
#pragma once

#include <sched.h>

#include "collector/process/tracker.h"
#include "common/error.h"

enum perf_scope {
    PERF_AT_EXEC, /* a process and all that it forks, from its next exec */
    PERF_RUNNING, /* the same for one that is running, from now */
    PERF_PER_CPU, /* whatever runs */
};

struct perf_options {
    enum perf_scope scope;
    pid_t pid;
    uint64_t period_ns;
    bool whole_stacks;
    const cpu_set_t *cpus; /* NULL for all */
};

struct perf_sampler;

struct perf_sampler *perf_sampler_create(const struct perf_options *options, struct error *error);
void perf_sampler_destroy(struct perf_sampler *sampler);

void perf_sampler_stop(struct perf_sampler *sampler);

/* Reports all that happened until `now_ns`; the last time, all that is left or was dropped. */
void perf_sampler_drain(struct perf_sampler *sampler, struct tracker *tracker, uint64_t now_ns,
                        bool is_last);
/* How long the rings can safely go without a drain. */
uint64_t perf_sampler_patience_ns(const struct perf_sampler *sampler);

/* Why kernel time is not sampled, and how to change that; NULL if it is. */
const char *perf_sampler_kernel_hidden(const struct perf_sampler *sampler);
