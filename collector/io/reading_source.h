/* The machine's CPU use, memory, and disk and network throughput, as time series in the result. */
#pragma once

#include "collector/io/bandwidth.h"
#include "collector/source.h"

/* Takes over `bandwidth`, which may have no counters. */
struct source *reading_source_create(struct bandwidth bandwidth);
