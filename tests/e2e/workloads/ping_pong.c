/*
 * Two threads wake each other ROUNDS times, and work for WORK turns of a loop in between. Prints
 * the seconds that it took, and the switches a second.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "common/clock.h"

static long rounds, work;
static sem_t turns[2];

__attribute__((noinline)) static void *play(void *side)
{
    sem_t *own = side, *other = &turns[own == turns];
    for (long i = 0; i < rounds; i++) {
        sem_wait(own);
        /* Each step waits for the last, so a busy sibling of the core hardly changes the time. */
        unsigned long state = i;
        for (long turn = 0; turn < work; turn++)
            state = state * state + 1;
        __asm__ volatile("" : : "r"(state));
        sem_post(other);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    rounds = strtol(arguments[1], NULL, 10);
    work = strtol(arguments[2], NULL, 10);
    sem_init(&turns[0], 0, 1);
    sem_init(&turns[1], 0, 0);
    uint64_t start_ns = monotonic_ns();
    pthread_t partner;
    pthread_create(&partner, NULL, play, &turns[1]);
    play(&turns[0]);
    pthread_join(partner, NULL);
    double seconds = (double)(monotonic_ns() - start_ns) / 1e9;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%f %.0f\n", seconds, (double)(usage.ru_nvcsw + usage.ru_nivcsw) / seconds);
    return 0;
}
