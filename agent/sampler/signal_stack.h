/*
 * A stack for the signal handler, since the one that a thread is on may have no room for it: that
 * of a coroutine, or one that is nearly full. A signal stack of the program's own takes its place.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Once, before all others. */
bool signal_stacks_init(void);

/* Gives the calling thread one for its life, unless it has any. False if that is too small. */
bool signal_stack_provide(void);

/* The rest are safe in a signal handler. */

bool signal_stack_is_too_small(const stack_t *stack);
/* Makes what sigaltstack() has returned say "none" if it is ours. */
void signal_stack_hide(stack_t *stack);
/* After the program has disabled its own. */
void signal_stack_restore(void);
