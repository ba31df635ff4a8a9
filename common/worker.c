#include "common/worker.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "common/clock.h"

struct worker {
    void (*work)(struct worker *worker, void *context);
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t asked;
    bool should_stop;
};

static void *run(void *argument)
{
    struct worker *worker = argument;
    worker->work(worker, worker->context);
    return NULL;
}

static void release(struct worker *worker)
{
    pthread_cond_destroy(&worker->asked);
    pthread_mutex_destroy(&worker->lock);
    free(worker);
}

struct worker *worker_create(void (*work)(struct worker *worker, void *context), void *context,
                             struct error *error)
{
    struct worker *worker = NEW(struct worker);
    worker->work = work;
    worker->context = context;
    pthread_mutex_init(&worker->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&worker->asked, &attributes);
    pthread_condattr_destroy(&attributes);

    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int failure = pthread_create(&worker->thread, NULL, run, worker);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (!failure)
        return worker;
    release(worker);
    errno = failure;
    error_system(error, "start a thread");
    return NULL;
}

void worker_destroy(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    worker->should_stop = true;
    pthread_cond_signal(&worker->asked);
    pthread_mutex_unlock(&worker->lock);
    pthread_join(worker->thread, NULL);
    release(worker);
}

bool worker_sleep_until(struct worker *worker, uint64_t deadline_ns)
{
    struct timespec deadline = timespec_from_ns(deadline_ns);
    pthread_mutex_lock(&worker->lock);
    while (!worker->should_stop &&
           pthread_cond_timedwait(&worker->asked, &worker->lock, &deadline) == 0)
        continue;
    bool should_stop = worker->should_stop;
    pthread_mutex_unlock(&worker->lock);
    return !should_stop;
}
