/* Samples with perf_event's cpu-clock, into one ring per CPU. */
#pragma once

#include "collector/process/tracker.h"
#include "common/error.h"

struct perf_options {
    uint64_t period_ns;
    bool whole_stacks;
    bool per_cpu; /* samples every CPU, whatever runs on it */
};

struct perf_sampler;

/* Starts sampling `pid`, and all that it forks, at its next exec. */
struct perf_sampler *perf_sampler_create(const struct perf_options *options, pid_t pid,
                                         struct error *error);
void perf_sampler_destroy(struct perf_sampler *sampler);

void perf_sampler_stop(struct perf_sampler *sampler);

/* Reports all that has happened until now. After the last drain, also what the kernel dropped. */
void perf_sampler_drain(struct perf_sampler *sampler, struct tracker *tracker, bool is_last);
/* How long the rings can safely go without a drain. */
uint64_t perf_sampler_patience_ns(const struct perf_sampler *sampler);

/* Why kernel time is not sampled, and how to change that; NULL if it is. */
const char *perf_sampler_kernel_hidden(const struct perf_sampler *sampler);
