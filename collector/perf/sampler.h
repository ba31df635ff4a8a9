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
    const cpu_set_t *cpus;     /* NULL for all */
    struct perf_events events; /* borrowed; they must outlast the recorder */
};

struct source *perf_sampler_create(const struct perf_options *options, struct error *error);

/* These two are for a sampler that `reports_switches`, as it does at first. */
void perf_sampler_report_switches(struct source *sampler, bool is_on);
bool perf_sampler_samples_switches(const struct source *sampler);
