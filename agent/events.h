/* Turns JVMTI events into records for the collectors. */
#pragma once

#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

/* Gets the JVMTI environment, once. Adds to `features` what this JVM allows. */
bool events_prepare(JavaVM *vm, uint32_t *features);
/* The events switch themselves off again once no channel and no perf map is open. */
void events_enable(void);
/* Reports the code that is there already. */
void events_replay(void);
