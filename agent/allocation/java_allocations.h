/* Samples a JVM's allocations for one collector at a time, and tells it which are collected. */
#pragma once

#include <jni.h>

#include "agent/channel.h"

/* Waits for the collector to connect, and starts if it has ordered so. For a thread of the JVM. */
void java_allocations_start(JavaVM *vm, const struct channel_address *collector);

/* From any thread, once that collector has gone. */
void java_allocations_stop(const struct channel_address *collector);
