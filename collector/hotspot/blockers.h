/* What a JVM's blocked threads wait for: a monitor, or the object that they were parked for. */
#pragma once

#include "collector/hotspot/hotspot.h"

struct blockers;

/* Borrows the reader, but may be destroyed after it. */
struct blockers *blockers_create(struct hotspot *jvm);
void blockers_destroy(struct blockers *blockers);

enum {
    MAX_BLOCKER_NAME = 256
};

struct blocker {
    enum {
        BLOCKER_NONE,
        BLOCKER_MONITOR_ENTER,
        BLOCKER_MONITOR_WAIT,
        BLOCKER_PARK,
    } kind;
    char name[MAX_BLOCKER_NAME]; /* of its class; empty if that cannot be read for sure */
    uint32_t holder_tid;         /* as the JVM sees it; or 0 */
    /* Of the newest Java frame. The second is 0 unless that is interpreted. */
    uint64_t java_sp, java_fp;
};

/*
 * The thread must not run meanwhile. `tid` is as the JVM sees it; one that is no Java thread has
 * no blocker. False while a collection moves the objects.
 */
bool blockers_read(struct blockers *blockers, uint32_t tid, struct blocker *blocker);
