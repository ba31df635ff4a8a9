/*
 * Turns on the perf maps of the runtimes that a launched target may start, and removes those maps
 * again. All zeroes has turned nothing on, and removes nothing.
 */
#pragma once

#include "collector/collection.h"
#include "collector/jit/jit_file.h"
#include "collector/jit/jit_name.h"
#include "collector/launch/child.h"

struct jit_support {
    unsigned runtimes; /* the JIT_BITs of those that we turned on */
    bool is_launch;
    pid_t asked_node;          /* whose answer is awaited, if above 0 */
    pid_t runtime_pid;         /* the target, if it is itself one of the runtimes; or 0 */
    bool has_seen_trampolines; /* in a Python that has them only because of us */
    uint64_t start_ns;
    uint64_t closing_ns; /* 0 until the collection is over */
    const char *token;   /* that the environment of the target's descendants has in it */
};

/* `child` is to run `program`. Call it before changing signals. Borrows `token`. */
void jit_support_enable(struct jit_support *support, struct child *child, const char *program,
                        const struct collection_options *options, const char *token);

/* Waits for what that left running beside the rest of our start. Call it before the child runs. */
void jit_support_settle(struct jit_support *support, struct child *child);

/* The JIT_BITs of the runtimes whose map this process would write only because of us, for sure. */
unsigned jit_support_causes(const struct jit_support *support, pid_t pid);

/* What to try if the target has failed, and a setting of ours may be why; or NULL. */
const char *jit_support_failure_hint(const struct jit_support *support);

/* Whether our own folder has a map or dump of that pid. */
bool jit_support_sees_map(pid_t pid);

/* Removes the process's map or dump, if the runtimes in `causes` alone wrote it. */
void jit_support_remove_map(const struct jit_home *home, pid_t pid, unsigned causes);

/* Gives a process that outlives us, and has only just started, a moment to create its map. */
void jit_support_await_map(const struct jit_support *support, pid_t pid);

/* Removes the maps of the target's running descendants, followed or not. */
void jit_support_close(struct jit_support *support);
