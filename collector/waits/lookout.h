/* Takes sightings: reads a blocked thread's stack where it lies, and finds out why it waits. */
#pragma once

#include "collector/process/tracker_waits.h"
#include "collector/waits/reason.h"
#include "collector/waits/sighting.h"

struct lookout;
struct lookout *lookout_create(struct tracker *tracker, bool whole_stacks);
/* Before the tracker is destroyed. */
void lookout_destroy(struct lookout *lookout);
/* Forgets what has ended. */
void lookout_sweep(struct lookout *lookout);

struct watched_thread {
    struct process *process;
    struct thread *thread;
    struct blockers *blockers; /* of its JVM; or NULL */
    struct thread_probe *probe;
    size_t *stack_size; /* how much to copy, which is learnt; 0 at first */
};

/* Of a thread that was in `call` after it had arrived so often. NULL if it has run since. */
struct sighting *lookout_read(struct lookout *lookout, const struct watched_thread *watched,
                              const struct blocked_call *call, uint64_t arrivals);

/* From the kernel's copy of a thread that was about to block. The JVM has moved on since. */
struct sighting *lookout_unwind(struct lookout *lookout, struct process *process,
                                struct thread *thread, const struct raw_sample *sample);
