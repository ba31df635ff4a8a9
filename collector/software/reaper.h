/*
 * An exec waits until the threads that it has killed are reaped, and holds a lock meanwhile for
 * which the tracer may be waiting, in its next ptrace call. So another thread reaps for it.
 */
#pragma once

#include <sys/types.h>

struct reaper;

/* NULL, with errno, if there is no thread to be had. */
struct reaper *reaper_create(void);
void reaper_destroy(struct reaper *reaper);

/* For a thread that we have just begun to trace, and that is not its process's first. */
void reaper_watch(struct reaper *reaper, pid_t tid);
