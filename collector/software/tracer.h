/*
 * The ptrace sampler. It has a thread of its own, so that a stopped thread never waits for the
 * unwinder. When that thread ends, however it does, the kernel lets all that it holds run on.
 */
#pragma once

#include "collector/software/events.h"

struct tracer;

/* `child_pid` is a child of ours, whose exit status it must leave alone; or 0. */
struct tracer *tracer_create(const struct sample_plan *plan, pid_t child_pid, struct error *error);
/* Ends its thread. What it has taken can still be collected. */
void tracer_stop(struct tracer *tracer);
void tracer_destroy(struct tracer *tracer);

/* A thread that `is_new` has used all its CPU time during the collection. */
void tracer_add_thread(struct tracer *tracer, pid_t pid, pid_t tid, bool is_new);
void tracer_remove_thread(struct tracer *tracer, pid_t tid);

struct tracer_harvest {
    ARRAY(struct event *) samples;
    size_t size; /* of their stacks */
    uint64_t lost;
    pid_t refused_pid; /* of a busy process that could not be sampled; or 0 */
};

/* All since the last call, which is then the caller's. */
struct tracer_harvest tracer_harvest(struct tracer *tracer);
