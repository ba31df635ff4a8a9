/*
 * With THREADS MICROSECONDS, prints "ready", and starts idle threads that often, from the main
 * thread and from the newest, until there are so many or until SIGUSR1. On SIGUSR2 each in turn
 * works, and prints its id and its CPU time for that in seconds.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"

enum {
    FIRST_THREADS = 200
};

static long max_threads, birth_period_us;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static atomic_int born;
static atomic_bool is_over, may_work;
static volatile uint64_t sink;

static void on_signal(int number)
{
    is_over = true;
    if (number == SIGUSR2)
        may_work = true;
}

__attribute__((noinline)) void work(void)
{
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), used_ns;
    while ((used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) < 4 * NS_PER_MS)
        for (int i = 0; i < 20000; i++)
            sink = sink * 3 + 1;
    dprintf(STDOUT_FILENO, "%ld %f\n", syscall(SYS_gettid), (double)used_ns / 1e9);
}

static void *live(void *has_child);

static void give_birth(void *has_child)
{
    pthread_t thread;
    if (!is_over && born++ < max_threads)
        pthread_create(&thread, NULL, live, has_child);
}

static void *live(void *has_child)
{
    if (has_child) {
        usleep(birth_period_us);
        give_birth(has_child);
    }
    pthread_mutex_lock(&turn);
    work();
    pthread_mutex_unlock(&turn);
    return NULL;
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    max_threads = strtol(arguments[1], NULL, 10);
    birth_period_us = strtol(arguments[2], NULL, 10);
    signal(SIGUSR1, on_signal);
    signal(SIGUSR2, on_signal);
    pthread_mutex_lock(&turn);
    for (int i = 0; i < FIRST_THREADS; i++)
        give_birth(NULL);
    give_birth(&turn);
    puts("ready");
    fflush(stdout);
    for (; !may_work; usleep(birth_period_us))
        give_birth(NULL);
    pthread_mutex_unlock(&turn);
    pthread_exit(NULL);
}
