/* The events of uarch-exploration. */
#pragma once

#include "collector/perf/event.h"

/* Cycles and instructions, and as optional ones whatever else libpfm4 knows for this CPU. An event
 * that is there already keeps its period. */
bool uarch_add_events(struct perf_events *events, struct error *error);
