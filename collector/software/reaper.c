#include "collector/software/reaper.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>

#include "common/array.h"
#include "common/cleanup.h"
#include "common/clock.h"

#define PERIOD_NS (20 * NS_PER_MS)

struct reaper {
    pthread_t thread;
    atomic_bool is_stopping;
    pthread_mutex_t lock;
    ARRAY(pid_t) tids;
};

/* Returns whether we still trace it. A stop is left for the tracer to see. */
static bool reap_if_dead(pid_t tid)
{
    siginfo_t info = {0};
    if (waitid(P_PID, tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
        return false;
    return !info.si_pid || info.si_code == CLD_TRAPPED ||
           waitid(P_PID, tid, &info, WEXITED | WNOHANG | __WALL) < 0;
}

static void *run(void *argument)
{
    struct reaper *reaper = argument;
    pthread_setname_np(pthread_self(), "prof reaper");
    for (; !reaper->is_stopping; sleep_ns(PERIOD_NS)) {
        pthread_mutex_lock(&reaper->lock);
        size_t kept = 0;
        array_for_each(tid, &reaper->tids)
            if (reap_if_dead(*tid))
                reaper->tids.items[kept++] = *tid;
        reaper->tids.count = kept;
        pthread_mutex_unlock(&reaper->lock);
    }
    return NULL;
}

struct reaper *reaper_create(void)
{
    AUTO_FREE struct reaper *reaper = NEW(struct reaper);
    pthread_mutex_init(&reaper->lock, NULL);
    return (errno = pthread_create(&reaper->thread, NULL, run, reaper)) ? NULL : TAKE(reaper);
}

void reaper_destroy(struct reaper *reaper)
{
    reaper->is_stopping = true;
    pthread_join(reaper->thread, NULL);
    array_deinit(&reaper->tids);
    free(reaper);
}

void reaper_watch(struct reaper *reaper, pid_t tid)
{
    pthread_mutex_lock(&reaper->lock);
    bool is_known = false;
    array_for_each(known, &reaper->tids)
        is_known |= *known == tid;
    if (!is_known)
        array_push(&reaper->tids, tid);
    pthread_mutex_unlock(&reaper->lock);
}
