/* /tmp/perf-PID.map, from which stock perf takes the names of generated code. */
#pragma once

#include <jvmti.h>
#include <stdbool.h>

#define PERF_MAP_PATH_FORMAT "/tmp/perf-%d.map"

/* It stays open until the JVM exits, and the file stays behind. Sets errno on failure. */
bool perf_map_open(void);
bool perf_map_is_open(void);

/* For the events' callbacks, on any thread. They do nothing unless the map is open. */
void perf_map_add_method(jvmtiEnv *jvmti, jmethodID method, const void *code, jint size);
void perf_map_add_stub(const char *name, const void *code, jint size);
