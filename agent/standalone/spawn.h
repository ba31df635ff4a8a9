/*
 * Starts a program that is nothing to the JVM: not its child, not in its session, and with none of
 * its descriptors. Until spawn_deinit(), we can still learn how it ended and what it said.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

enum spawn_order {
    SPAWN_HOLD,
    SPAWN_RUN,
    SPAWN_LET_GO,
    SPAWN_KILL,
};

struct spawn {
    _Atomic pid_t pid;
    atomic_bool has_ended;
    int wait_status; /* once it has ended */
    int error_code;  /* once it has ended: why it could not run, or 0 */

    char *const *arguments, *const *environment;
    _Atomic enum spawn_order order;
    pthread_t thread;
    int stderr_pipe[2];
};

/* The process gets its pid, and waits for spawn_run(). Sets errno on failure. */
bool spawn_init(struct spawn *spawn, char *const *arguments, char *const *environment);
void spawn_run(struct spawn *spawn);
/* What it wrote to stderr, as far as it fits. */
void spawn_read_errors(const struct spawn *spawn, char *text, size_t size);
/* Takes SPAWN_LET_GO or SPAWN_KILL. */
void spawn_deinit(struct spawn *spawn, enum spawn_order fate);
