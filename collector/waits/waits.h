/* The source of wait time: where, why and for how long the targets' threads are off their CPUs. */
#pragma once

#include "collector/source.h"
#include "collector/target.h"

static inline bool collection_wants_waits(const struct collection_options *options)
{
    return options->analyses & (ANALYSIS_THREADING | ANALYSIS_IO);
}

/*
 * It is drained after the sampler. If that is perf_event's, it is given, and
 * `reports_switches`. Without ANALYSIS_THREADING, only WAIT_IO is recorded.
 */
struct source *wait_source_create(const struct target *target, struct source *perf_sampler,
                                  struct error *error);
