#pragma once

#include <sys/types.h>

#include "common/error.h"

/* Tries it, without stopping the process. A refusal is explained as below. */
bool trace_permission_check(pid_t pid, struct error *error);

/* Names the setting that keeps us from tracing the process, and the remedy. Returns false. */
bool trace_permission_explain(pid_t pid, struct error *error);
/* The same for reading its memory. */
bool trace_permission_explain_reading(pid_t pid, struct error *error);
