/*
 * Ways of using CPU time that sampling can miss. Each prints "started" and, at its end, "used USER
 * KERNEL": the seconds by the kernel's account.
 *   cpu_users steady SECONDS          one thread
 *   cpu_users reading SECONDS         half of it in read()
 *   cpu_users brief SECONDS COUNT     that many threads, one after another, share the time
 *   cpu_users crowd SECONDS COUNT     that many threads wait while one works
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/e2e/workloads/burn.h"

__attribute__((noinline)) void *compute(void *seconds)
{
    BURN(*(const double *)seconds);
    return NULL;
}

static void read_zeroes(double seconds)
{
    static char buffer[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    for (double end = thread_seconds() + seconds; thread_seconds() < end;)
        if (read(fd, buffer, sizeof(buffer)) < 0)
            err(1, "/dev/zero");
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

static pthread_t start_thread_in(void *(*function)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 17);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, function, argument))
        errx(1, "no thread");
    return thread;
}

static double seconds_in(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    double seconds = strtod(argv[2], NULL);
    long count = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    puts("started");
    fflush(stdout);
    if (strcmp(argv[1], "brief") == 0) {
        seconds /= (double)count;
        while (count-- > 0)
            pthread_join(start_thread_in(compute, &seconds), NULL);
    } else {
        while (count-- > 0)
            start_thread_in(rest, NULL);
        if (strcmp(argv[1], "reading") == 0)
            read_zeroes(seconds /= 2);
        compute(&seconds);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("used %f %f\n", seconds_in(usage.ru_utime), seconds_in(usage.ru_stime));
    return 0;
}
