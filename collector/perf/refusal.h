#pragma once

#include "common/error.h"

/* Explains the errno of a failed perf_event_open, with the setting behind it and the remedy. */
bool perf_explain_refusal(int code, bool per_cpu, struct error *error);
