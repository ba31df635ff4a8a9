/*
 * spin SECONDS [ENDING]: uses that much CPU time in spin(), prints "spun PID", and then returns, or
 * does as ENDING says: "forever", "stubborn" (forever, and deaf to SIGTERM), or "crash".
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile uint64_t sink;

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

__attribute__((noinline)) void spin(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (int i = 0; i < 1000000; i++)
            sink = sink * 3 + 1;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    const char *ending = argc > 2 ? argv[2] : "";
    if (strcmp(ending, "stubborn") == 0)
        signal(SIGTERM, SIG_IGN);
    spin(strtod(argv[1], NULL));
    printf("spun %d\n", getpid());
    fflush(stdout);
    if (strcmp(ending, "crash") == 0)
        raise(SIGSEGV);
    if (*ending)
        for (;;)
            spin(1);
    return 0;
}
