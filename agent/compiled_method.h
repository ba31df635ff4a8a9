#pragma once

#include <jvmti.h>

#include "agent/record.h"

/* The arguments of a CompiledMethodLoad event. */
struct compiled_method {
    jmethodID method;
    const void *code;
    jint code_size;
    const jvmtiAddrLocationMap *locations;
    jint location_count;
    const void *compile_info;
};

/*
 * Builds an AGENT_METHOD_LOADED record. Call it inside the event's callback: only there are the
 * jmethodIDs safe from unloading and redefinition.
 */
void compiled_method_describe(jvmtiEnv *jvmti, const struct compiled_method *compiled,
                              struct record *record);
