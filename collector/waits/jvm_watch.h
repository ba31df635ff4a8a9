/* What is kept for each JVM among the targets, and the recording of their pauses. */
#pragma once

#include "collector/hotspot/blockers.h"
#include "collector/process/tracker_waits.h"

/* All zeroes is empty. */
struct jvm_watches {
    struct map by_pid;
};

void jvm_watches_deinit(struct jvm_watches *watches);

/* NULL if the process is no JVM that can be read. */
struct blockers *jvm_watches_blockers(struct jvm_watches *watches, const struct process *process);
/* Records the GC pauses and safepoints that have ended, and forgets the JVMs that have. */
void jvm_watches_poll(struct jvm_watches *watches, struct tracker *tracker);
