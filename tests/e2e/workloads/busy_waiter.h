/* Lets one thread hold another up until that has spun for a set CPU time, whatever the load. */
#pragma once

#include <pthread.h>
#include <time.h>
#include <unistd.h>

static inline void sleep_while_spinning(pthread_t waiter, long nanoseconds)
{
    clockid_t clock;
    struct timespec used = {0};
    pthread_getcpuclockid(waiter, &clock);
    for (int i = 0; i < 3000 && !used.tv_sec && used.tv_nsec < nanoseconds; i++) {
        usleep(10000);
        clock_gettime(clock, &used);
    }
}
