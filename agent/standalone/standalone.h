/* The agent as a user loads it, with no prof around it. */
#pragma once

#include <jni.h>
#include <stdint.h>

#include "agent/standalone/problem.h"

/* Does what the options ask, and enables the events. The JVM makes one such call at a time. */
bool standalone_start(JavaVM *vm, const char *options, uint32_t features, struct problem *problem);
