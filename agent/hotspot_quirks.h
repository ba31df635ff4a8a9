/* What the agent has to know about HotSpot beyond JVMTI. */
#pragma once

#include <jvmti.h>
#include <stdbool.h>

/* Takes the properties java.vm.name and java.vm.version. */
bool hotspot_method_events_are_safe(const char *vm_name, const char *vm_version);

/*
 * Has the JIT say which inlined method each instruction belongs to, unless the user chose
 * otherwise. The code that it generates stays the same. Does nothing on another JVM.
 */
void hotspot_enable_debug_non_safepoints(jvmtiEnv *jvmti);
