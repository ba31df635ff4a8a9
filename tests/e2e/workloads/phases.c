/*
 * phases: spins in first(), and moves on to second(), to third() and to its end with each SIGUSR1.
 * Prints "NAME PID CPU_SECONDS" as each phase begins, and "end" likewise.
 */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/e2e/workloads/burn.h"

static volatile sig_atomic_t phase;

static void move_on(int signal_number)
{
    (void)signal_number;
    phase++;
}

static void announce(const char *name)
{
    printf("%s %d %f\n", name, getpid(), thread_seconds());
    fflush(stdout);
}

#define PHASE(name, number)                                                                        \
    __attribute__((noinline)) static void name(void)                                               \
    {                                                                                              \
        announce(#name);                                                                           \
        while (phase == (number))                                                                  \
            BURN(0.001);                                                                           \
    }

PHASE(first, 0)
PHASE(second, 1)
PHASE(third, 2)

int main(void)
{
    signal(SIGUSR1, move_on);
    first();
    second();
    third();
    announce("end");
    return 0;
}
