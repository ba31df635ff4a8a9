/* Uses CPU time in the function that calls it. */
#pragma once

#include <time.h>

static volatile unsigned long burn_sink;

__attribute__((noinline)) static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A macro, so that it is no frame of its own, with debug information or without. */
#define BURN(seconds)                                                                              \
    for (double burn_end = thread_seconds() + (seconds); thread_seconds() < burn_end;)             \
        for (int burn_step = 0; burn_step < 50000; burn_step++)                                    \
    burn_sink = burn_sink * 3 + 1

/* After a call, keeps it from being a tail call. */
#define KEEP_FRAME() __asm__ volatile("")
