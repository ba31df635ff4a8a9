/*
 * The signal sampler: CPU-time timers, and a handler that copies registers and stack. It serves one
 * collector at a time, and stops by itself when that goes.
 *
 * A thread that blocks all signals must still be sampled, so a preloaded agent keeps SAMPLE_SIGNAL
 * out of such masks. COMPANION_SIGNAL, which no program uses, then remembers for the kernel that it
 * is meant to be blocked. A program that tells the two apart wants our signal for itself.
 */
#pragma once

#include "agent/sampler/sample_ring.h"

#define COMPANION_SIGNAL SIGSTKFLT

/* With no thread's timer yet. Returns the sample memory's descriptor, for the caller; or -1. */
int sampler_start(const struct channel_address *collector, const struct sample_plan *plan,
                  bool is_forked);

/* The rest are safe in a signal handler. */

/* Gives the signal back as it was, and frees the memory. */
void sampler_stop(void);
/* The same for a program that needs us out of the way: it and its forks are not sampled again. */
void sampler_step_aside(void);
void sampler_reset_after_fork(void);

bool sampler_is_running(void);
bool sampler_has_stepped_aside(void);
/* Unlike a child of vfork or clone, which sees the same variables. Takes a system call. */
bool sampler_runs_here(void);
/* False once the program has put a handler of its own in the place of ours. */
bool sampler_has_signal(void);
/* Whether there has been a sample since the last call. */
bool sampler_take_news(void);

/* What the program believes that the signal does: SIG_DFL or SIG_IGN. Either may be NULL. */
void sampler_exchange_action(const struct sigaction *action, struct sigaction *previous);
