/* The names of events, as libpfm4 knows them for this CPU. */
#pragma once

#include <linux/perf_event.h>

#include "common/error.h"

/* Sets only what selects the event. An unknown name is a usage error. */
bool pmu_name_encode(const char *name, struct perf_event_attr *selector, struct error *error);
