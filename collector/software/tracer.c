#include "collector/software/tracer.h"

#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>

#include "collector/procfs.h"
#include "collector/software/reaper.h"
#include "collector/software/traced_thread.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/hash.h"

#define MIN_ROUND_NS NS_PER_MS
#define MAX_SLEEP_NS (20 * NS_PER_MS)
#define ACTIVE_NS (250 * NS_PER_MS)
/* Threads that have been quiet are looked at in turn, one for each this much time. */
#define QUIET_POLL_NS (500 * NS_PER_US)
#define RELEASE_TIMEOUT_NS NS_PER_S
#define ALARM_SIGNAL SIGRTMIN
/* Without consuming it: if we are killed, the kernel then still delivers a signal that we hold. */
#define LOOK_FOR_STOP (WSTOPPED | WEXITED | WNOWAIT | __WALL | __WNOTHREAD)

enum {
    MAX_HARVEST_SIZE = 32 << 20
};

struct order {
    pid_t pid, tid; /* no pid removes it */
    bool is_new;
};

struct tracer {
    struct sample_plan plan;
    pid_t child_pid;
    pthread_t thread;
    struct reaper *reaper;
    struct sigaction previous_suspend;
    atomic_bool is_stopping;

    pthread_mutex_t lock;
    ARRAY(struct order) orders;
    struct tracer_harvest harvest;

    /* Its thread's own. */
    struct map threads;
    size_t held;
    uint64_t round;
    timer_t alarm;
    bool child_has_ended;
};

/* Ctrl-Z is put off until we hold no thread, which would stay stopped for as long as we do. */
static atomic_bool wants_suspend;

static void on_signal(int number)
{
    if (number == SIGTSTP)
        wants_suspend = true;
}

static void handle(int number, int flags)
{
    sigaction(number, &(struct sigaction){.sa_handler = on_signal, .sa_flags = flags}, NULL);
}

static void suspend(void)
{
    wants_suspend = false;
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    handle(SIGTSTP, SA_RESTART);
}

static void obey(struct tracer *tracer, const struct order *order)
{
    struct traced_thread *thread = map_get(&tracer->threads, order->tid);
    if (thread && thread->is_held)
        thread->is_removed = !order->pid;
    else if (order->pid)
        free(map_put(&tracer->threads, order->tid,
                     traced_thread_create(order->pid, order->tid, order->is_new)));
    else
        free(map_remove(&tracer->threads, order->tid));
}

static void take_orders(struct tracer *tracer)
{
    pthread_mutex_lock(&tracer->lock);
    __auto_type orders = tracer->orders;
    memset(&tracer->orders, 0, sizeof(orders));
    pthread_mutex_unlock(&tracer->lock);
    array_for_each(order, &orders)
        obey(tracer, order);
    array_deinit(&orders);
}

/*
 * Dated under the lock, while its thread is still stopped: so a drain has every sample from before
 * it began, and none comes after a resume or a task that followed it.
 */
static void keep(struct tracer *tracer, struct event *sample)
{
    struct tracer_harvest *harvest = &tracer->harvest;
    pthread_mutex_lock(&tracer->lock);
    sample->time_ns = monotonic_ns();
    if (harvest->size < MAX_HARVEST_SIZE) {
        harvest->size += sizeof(*sample) + sample->sample.stack.size;
        array_push(&harvest->samples, TAKE(sample));
    } else {
        harvest->lost++;
    }
    pthread_mutex_unlock(&tracer->lock);
    free(sample);
}

static void look(struct tracer *tracer, struct traced_thread *thread, uint64_t now_ns)
{
    uint64_t lost = traced_thread_look(thread, tracer->plan.period_ns, now_ns);
    pthread_mutex_lock(&tracer->lock);
    tracer->harvest.lost += lost;
    pthread_mutex_unlock(&tracer->lock);
}

static void sample_and_release(struct tracer *tracer, struct traced_thread *thread,
                               const siginfo_t *stop)
{
    /* We may have been held up between the last look and the request to stop. */
    if (thread)
        look(tracer, thread, monotonic_ns());
    struct event *sample = traced_thread_sample(thread, stop, tracer->plan.stack_limit);
    if (sample)
        keep(tracer, sample);
    traced_thread_release(stop);
}

/* Returns whether a thread had stopped or ended. Never changes the keys of `threads`. */
static bool release_one(struct tracer *tracer, int flags)
{
    siginfo_t info = {0};
    if (waitid(P_ALL, 0, &info, LOOK_FOR_STOP | flags) < 0 && errno == ECHILD) {
        /* A thread that execs takes its leader's id, and the reaper may have taken others. */
        map_for_each(entry, &tracer->threads)
            ((struct traced_thread *)entry->value)->is_held = false;
        tracer->held = 0;
    }
    if (!info.si_pid)
        return false;
    struct traced_thread *thread = map_get(&tracer->threads, info.si_pid);
    if (thread && thread->is_held) {
        thread->is_held = false;
        tracer->held--;
    }
    if (info.si_code == CLD_TRAPPED) {
        sample_and_release(tracer, thread && !thread->is_removed ? thread : NULL, &info);
    } else if (info.si_pid == tracer->child_pid) {
        tracer->child_has_ended = true;
    } else {
        /* This hands it on to its parent. */
        waitid(P_PID, info.si_pid, &info, WEXITED | WNOHANG | __WALL | __WNOTHREAD);
    }
    return !tracer->child_has_ended;
}

static void poll_thread(struct tracer *tracer, struct traced_thread *thread, uint64_t now_ns)
{
    look(tracer, thread, now_ns);
    if (traced_thread_poll(thread, tracer->plan.period_ns))
        return;
    pthread_mutex_lock(&tracer->lock);
    tracer->harvest.refused_pid = thread->pid;
    pthread_mutex_unlock(&tracer->lock);
}

static void poll_threads(struct tracer *tracer, uint64_t round_ns, uint64_t now_ns)
{
    size_t turns = 1 + tracer->threads.count * QUIET_POLL_NS / round_ns, index = tracer->round++;
    CLEANUP(pid_list_deinit) struct pid_list removed = {0};
    map_for_each(entry, &tracer->threads) {
        struct traced_thread *thread = entry->value;
        bool has_turn = index++ % turns == 0 || now_ns < thread->active_ns + ACTIVE_NS;
        if (thread->is_held)
            continue;
        if (thread->is_removed)
            array_push(&removed.pids, thread->tid);
        else if (has_turn)
            poll_thread(tracer, thread, now_ns);
        if (thread->is_held && thread->tid != thread->pid)
            reaper_watch(tracer->reaper, thread->tid);
        tracer->held += thread->is_held;
        while (tracer->held && release_one(tracer, WNOHANG))
            continue;
    }
    array_for_each(tid, &removed.pids)
        free(map_remove(&tracer->threads, *tid));
}

static void wait_for_stop(struct tracer *tracer, uint64_t timeout_ns)
{
    if (!tracer->held) {
        sleep_ns(timeout_ns);
        return;
    }
    /* It repeats, in case it rings before the wait has begun. */
    struct itimerspec times = {timespec_from_ns(MIN_ROUND_NS), timespec_from_ns(timeout_ns)};
    timer_settime(tracer->alarm, 0, &times, NULL);
    release_one(tracer, 0);
    timer_settime(tracer->alarm, 0, &(struct itimerspec){0}, NULL);
}

static void sample_until_stopped(struct tracer *tracer)
{
    uint64_t round_ns = MAX(tracer->plan.period_ns, MIN_ROUND_NS), next_ns = 0;
    while (!tracer->is_stopping && !tracer->child_has_ended) {
        take_orders(tracer);
        uint64_t now_ns = monotonic_ns();
        if (wants_suspend && !tracer->held)
            suspend();
        if (now_ns >= next_ns) {
            /* Unevenly, so as not to keep step with the target. */
            next_ns = now_ns + round_ns * 3 / 4 + hash_word(now_ns) % (round_ns / 2);
            if (!wants_suspend)
                poll_threads(tracer, round_ns, now_ns);
        }
        now_ns = MIN(monotonic_ns(), next_ns - 1);
        wait_for_stop(tracer, MIN(next_ns - now_ns, MAX_SLEEP_NS));
    }
    uint64_t deadline_ns = monotonic_ns() + RELEASE_TIMEOUT_NS;
    while (tracer->held && !tracer->child_has_ended && monotonic_ns() < deadline_ns)
        wait_for_stop(tracer, MAX_SLEEP_NS);
}

static void *run(void *argument)
{
    struct tracer *tracer = argument;
    pthread_setname_np(pthread_self(), "prof tracer");
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, ALARM_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = ALARM_SIGNAL};
    event._sigev_un._tid = gettid();
    if (timer_create(CLOCK_MONOTONIC, &event, &tracer->alarm) == 0) {
        sample_until_stopped(tracer);
        timer_delete(tracer->alarm);
    }
    sigaction(SIGTSTP, &tracer->previous_suspend, NULL);
    return NULL;
}

struct tracer *tracer_create(const struct sample_plan *plan, pid_t child_pid, struct error *error)
{
    struct tracer *tracer = NEW(struct tracer);
    *tracer = (struct tracer){*plan, child_pid, .lock = PTHREAD_MUTEX_INITIALIZER};
    handle(ALARM_SIGNAL, 0);
    /* Or each stop would wake the collection's thread. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    sigaction(SIGTSTP, NULL, &tracer->previous_suspend);
    if (tracer->previous_suspend.sa_handler == SIG_DFL)
        handle(SIGTSTP, SA_RESTART);
    tracer->reaper = reaper_create();
    if (tracer->reaper && (errno = pthread_create(&tracer->thread, NULL, run, tracer)) == 0)
        return tracer;
    error_system(error, "start the ptrace sampler's thread");
    error_hint(error, "raise the limit on processes (ulimit -u)");
    sigaction(SIGTSTP, &tracer->previous_suspend, NULL);
    if (tracer->reaper)
        reaper_destroy(tracer->reaper);
    free(tracer);
    return NULL;
}

void tracer_stop(struct tracer *tracer)
{
    if (!atomic_exchange(&tracer->is_stopping, true))
        pthread_join(tracer->thread, NULL);
}

void tracer_destroy(struct tracer *tracer)
{
    tracer_stop(tracer);
    reaper_destroy(tracer->reaper);
    array_for_each(sample, &tracer->harvest.samples)
        free(*sample);
    array_deinit(&tracer->harvest.samples);
    array_deinit(&tracer->orders);
    map_deinit_values(&tracer->threads);
    free(tracer);
}

void tracer_add_thread(struct tracer *tracer, pid_t pid, pid_t tid, bool is_new)
{
    pthread_mutex_lock(&tracer->lock);
    array_push(&tracer->orders, (struct order){pid, tid, is_new});
    pthread_mutex_unlock(&tracer->lock);
}

void tracer_remove_thread(struct tracer *tracer, pid_t tid)
{
    tracer_add_thread(tracer, 0, tid, false);
}

struct tracer_harvest tracer_harvest(struct tracer *tracer)
{
    pthread_mutex_lock(&tracer->lock);
    struct tracer_harvest harvest = tracer->harvest;
    tracer->harvest = (struct tracer_harvest){0};
    pthread_mutex_unlock(&tracer->lock);
    return harvest;
}
