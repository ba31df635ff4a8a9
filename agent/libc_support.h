/* What the agent needs of any libc, in the forms that are safe inside someone else's process. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#define EXPORT __attribute__((visibility("default")))

/* Starts a thread on which none of the target's signals lands. Sets errno on failure. */
bool start_quiet_thread(pthread_t *thread, void *(*run)(void *), void *argument);

void call_in_forked_child(void (*handler)(void));

/* Takes over `fd`. Were one of 0, 1 and 2 closed, the target would use our file in its place. */
int move_above_standard_descriptors(int fd);

/*
 * A copy of the agent in /tmp is deleted once it is loaded. glibc knows it again by its name, but
 * musl only by its inode, which the next attach can then name as /proc/self/fd/N.
 */
void hold_own_copy_open(void);
