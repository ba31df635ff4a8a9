/* A timer for each thread, which sends it SAMPLE_SIGNAL by the CPU time that it uses. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

void timers_start(uint64_t period_ns);
/* Deletes them all. Safe in a signal handler. */
void timers_stop(void);
/* In a forked child, which inherits none. */
void timers_forget(void);

/* Both tell the collector. Adding a thread twice does nothing. `name` may be NULL. */
void timers_add_thread(pid_t tid);
void timers_remove_thread(pid_t tid, const char *name);

/* Adds and removes threads by what /proc lists, but leaves the caller out. */
void timers_follow_threads(void);

/* The CPU time that a signal stands for; 0 if none of these timers sent it. */
uint64_t timers_weight_ns(const siginfo_t *info);
