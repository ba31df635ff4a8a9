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
    uint64_t start_ns;
    uint64_t closing_ns; /* 0 until the collection is over */
    const char *token;   /* that the environment of the target's descendants has in it */
};

/* `child` is to run `program`. Call it before changing signals. Borrows `token`. */
void jit_support_enable(struct jit_support *support, struct child *child, const char *program,
                        const struct collection_options *options, const char *token);

/* The JIT_BITs of the runtimes whose map this process would write only because of us. */
unsigned jit_support_causes(const struct jit_support *support, pid_t pid);

/* Whether our own folder has a map or dump of that pid. */
bool jit_support_sees_map(pid_t pid);

/* Removes the process's map or dump, if one of the runtimes in `causes` wrote it. */
void jit_support_remove_map(const struct jit_home *home, unsigned causes);

/* Gives a process that outlives us, and has only just started, a moment to create its map. */
void jit_support_await_map(const struct jit_support *support, pid_t pid);

/* Removes the maps of the target's running descendants, followed or not. */
void jit_support_close(struct jit_support *support);
