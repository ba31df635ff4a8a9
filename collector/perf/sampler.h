/* Samples with perf_event's cpu-clock and any other events, into one ring per CPU. */
#pragma once

#include <sched.h>

#include "collector/perf/event.h"
#include "collector/perf/scope.h"
#include "collector/source.h"
#include "common/error.h"

struct perf_options {
    enum perf_scope scope;
    pid_t pid;
    int cgroup_fd; /* needed only until the sampler is created */
    uint64_t period_ns;
    bool whole_stacks;
    bool reports_switches;     /* and, where the kernel may be seen, samples a few of them */
    bool may_widen;            /* see perf_sampler_widen() */
    const cpu_set_t *cpus;     /* NULL for all */
    struct perf_events events; /* borrowed; they must outlast the recorder */
};

struct source *perf_sampler_create(const struct perf_options *options, struct error *error);

bool perf_sampler_sees_kernel(const struct source *sampler);

/* For a sampler that `reports_switches`, as it does at first. Turning on can fail. */
bool perf_sampler_report_switches(struct source *sampler, bool is_on);

/*
 * Events that follow threads are handed over at every switch, and those of a CPU are not. From the
 * next drain on, this samples whole CPUs instead, if it may. Switches must be off.
 */
void perf_sampler_widen(struct source *source);
/* Of any process on the busiest CPU, since the last call. 0 while events follow threads. */
uint64_t perf_sampler_take_cpu_wide_switches(struct source *sampler);
