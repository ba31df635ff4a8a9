/*
 * What a program asks of the collectors that watch it, through any of the APIs. Any thread may call
 * these; no signal handler. They leave errno alone.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/agent_wire.h"

/* A task's thread and its depth there. */
typedef int64_t task_handle;
#define NO_TASK ((task_handle)-1)

/* Whether any collector listens. The first call in a process finds the one that launched it. */
bool requests_are_heard(void);

/* Takes AGENT_PAUSE, AGENT_RESUME or AGENT_DETACH. */
void request_control(enum agent_record_type type);
void request_mark(const char *name);

/* A task with no name is not reported, but has an end like any other. */
task_handle request_task_begin(const char *name);
void request_innermost_task_end(void);
/* Also ends the tasks inside it. Any thread may end it. */
void request_task_end(task_handle task);
