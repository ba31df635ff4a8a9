/*
 * The record of a switch costs the target about a microsecond. While it switches too often for
 * that, the records are turned off and threads are polled. They then come in short bursts only, for
 * the sake of the samples among them. If that lasts, the sampler moves from threads to whole CPUs.
 */
#pragma once

#include "collector/source.h"

/* Of all the targets' threads. */
struct switch_load {
    uint64_t switches;
    uint64_t running_ns;
};

struct switch_valve {
    struct source *sampler; /* NULL where there are no records at all */
    bool is_open;
    uint64_t judged_ns;
    uint64_t burst_began_ns, burst_ended_ns, next_burst_ns;
    uint64_t burst_ratio; /* records come in one part of so many of the time */
};

void switch_valve_init(struct switch_valve *valve, struct source *perf_sampler);
/* Says whether every switch is reported from now on. Clears the load each time that it is judged.
 */
bool switch_valve_adjust(struct switch_valve *valve, struct switch_load *load, uint64_t now_ns);
