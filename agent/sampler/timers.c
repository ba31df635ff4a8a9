/* Timers are made by system calls, since glibc's functions were in librt until 2.34. */
#include "agent/sampler/timers.h"

#include <dirent.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/sampler/sample_ring.h"
#include "common/clock.h"

enum {
    MAX_THREADS = 1 << 16
};

struct kernel_sigevent {
    void *value;
    int signal, notify, tid;
    int padding[11];
};

/* The lock is for all but `timer`, which a signal handler may take away at any time. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct slot {
    pid_t tid;        /* 0 if it is free */
    atomic_int timer; /* its id plus 1; or 0 */
    unsigned listing; /* the last that it was in, or that began before it was added */
} slots[MAX_THREADS];
static atomic_size_t slot_count;
static size_t slot_limit;
static unsigned listing;
static uint64_t period;
static atomic_bool is_running;

static void delete_timer(struct slot *slot)
{
    int timer = atomic_exchange(&slot->timer, 0);
    if (timer)
        syscall(SYS_timer_delete, timer - 1);
}

void timers_start(uint64_t period_ns)
{
    /* Each takes one of the user's queued signals, of which the program must keep its share. */
    struct rlimit queued = {0};
    getrlimit(RLIMIT_SIGPENDING, &queued);
    pthread_mutex_lock(&lock);
    slot_limit = queued.rlim_cur / 2 < MAX_THREADS ? queued.rlim_cur / 2 : MAX_THREADS;
    slot_count = 0;
    period = period_ns;
    is_running = true;
    pthread_mutex_unlock(&lock);
}

void timers_stop(void)
{
    is_running = false;
    for (size_t i = 0; i < slot_count; i++)
        delete_timer(&slots[i]);
}

void timers_forget(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    is_running = false;
    slot_count = 0;
}

/* The kernel's name for the exact CPU time of a thread, as pthread_getcpuclockid() makes it. */
static clockid_t thread_clock(pid_t tid)
{
    return (clockid_t)(~(unsigned)tid << 3 | 6);
}

static void create_timer(struct slot *slot)
{
    struct kernel_sigevent event = {slots, SAMPLE_SIGNAL, SIGEV_THREAD_ID, slot->tid, {0}};
    int timer;
    if (syscall(SYS_timer_create, thread_clock(slot->tid), &event, &timer) < 0)
        return;
    /* At random, so that a thread that lives for less than a period has its fair chance. */
    uint64_t first_ns = 1 + (monotonic_ns() * UINT64_C(0x9e3779b97f4a7c15) >> 24) % period;
    struct itimerspec times = {timespec_from_ns(period), timespec_from_ns(first_ns)};
    slot->timer = timer + 1;
    if (is_running)
        syscall(SYS_timer_settime, timer, 0, &times, NULL);
    else
        delete_timer(slot);
}

static struct slot *find(pid_t tid)
{
    for (size_t i = 0, count = slot_count; i < count; i++)
        if (slots[i].tid == tid)
            return &slots[i];
    return NULL;
}

void timers_add_thread(pid_t tid)
{
    pthread_mutex_lock(&lock);
    struct slot *slot = find(tid);
    if (!slot && is_running && ((slot = find(0)) || slot_count < slot_limit)) {
        slot = slot ? slot : &slots[slot_count];
        *slot = (struct slot){.tid = tid};
        slot_count += slot == &slots[slot_count];
        sample_ring_send(&signal_ring, SAMPLE_THREAD_BEGIN, tid, NULL);
        create_timer(slot);
    }
    if (slot)
        slot->listing = listing;
    pthread_mutex_unlock(&lock);
}

static void release(struct slot *slot, const char *name)
{
    delete_timer(slot);
    sample_ring_send(&signal_ring, SAMPLE_THREAD_END, slot->tid, name);
    slot->tid = 0;
}

void timers_remove_thread(pid_t tid, const char *name)
{
    pthread_mutex_lock(&lock);
    struct slot *slot = find(tid);
    if (slot)
        release(slot, name);
    pthread_mutex_unlock(&lock);
}

void timers_follow_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return;
    pthread_mutex_lock(&lock);
    listing++;
    pthread_mutex_unlock(&lock);
    pid_t own_tid = (pid_t)syscall(SYS_gettid);
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid > 0 && tid != own_tid)
            timers_add_thread(tid);
    }
    closedir(tasks);

    /* A listing can miss a thread while others end, so the thread's clock has the last word. */
    pthread_mutex_lock(&lock);
    struct timespec unused;
    for (struct slot *slot = slots; slot < slots + slot_count; slot++)
        if (slot->tid && slot->listing != listing &&
            clock_gettime(thread_clock(slot->tid), &unused) < 0)
            release(slot, NULL);
    pthread_mutex_unlock(&lock);
}

/* The kernel looks at these timers once a tick, and counts the periods that passed meanwhile. */
uint64_t timers_weight_ns(const siginfo_t *info)
{
    bool is_ours = info->si_code == SI_TIMER && info->si_value.sival_ptr == slots;
    return is_ours ? (1 + (uint64_t)info->si_overrun) * period : 0;
}
