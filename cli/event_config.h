#pragma once

#include "collector/perf/event.h"

/* Adds the events of a list such as cycles:u,page-faults:sa=1. */
bool event_config_parse(const char *list, struct perf_events *events, struct error *error);
