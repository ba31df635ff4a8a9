#include "collector/software/traced_thread.h"

#include <errno.h>
#include <sys/ptrace.h>

#include "collector/procfs.h"
#include "collector/software/stopped_thread.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"

/* One stack cannot stand for more CPU time than this, as it would after prof was stopped. */
#define MAX_UNSEEN_NS (250 * NS_PER_MS)

enum {
    MAX_UNSEEN_PERIODS = 4,
    /* A read that starts again must get to its end, at the pace of the slowest random bytes. */
    REPEAT_NS_PER_BYTE = 32,
    MAX_REFUSALS = 3,
    MAX_PASSED_WAITS = 8,
    ROOT_MARGIN = 64,
};

/* While it runs, this grows only at the kernel's ticks. 0 once it has ended. */
static uint64_t cpu_time_ns(const struct traced_thread *thread)
{
    AUTO_FREE char *text = file_read_text("/proc/%d/task/%d/schedstat", thread->pid, thread->tid);
    uint64_t exact_ns = text ? strtoull(text, NULL, 10) : 0;
    struct process_stat stat;
    return exact_ns || !procfs_read_thread_stat(thread->pid, thread->tid, &stat)
               ? exact_ns
               : stat.user_ns + stat.kernel_ns;
}

struct traced_thread *traced_thread_create(pid_t pid, pid_t tid, bool is_new)
{
    struct traced_thread *thread = NEW(struct traced_thread);
    *thread = (struct traced_thread){pid, tid, .active_ns = monotonic_ns()};
    thread->sampled_cpu_ns = thread->seen_cpu_ns = is_new ? 0 : cpu_time_ns(thread);
    return thread;
}

uint64_t traced_thread_look(struct traced_thread *thread, uint64_t period_ns, uint64_t now_ns)
{
    bool is_spared = thread->seen_cpu_ns < thread->spared_cpu_ns;
    uint64_t cpu_ns = cpu_time_ns(thread);
    uint64_t unseen_ns = cpu_ns - (is_spared ? thread->sampled_cpu_ns : thread->seen_cpu_ns);
    thread->has_run = cpu_ns > thread->seen_cpu_ns;
    if (!thread->has_run)
        return 0;
    thread->seen_cpu_ns = cpu_ns;
    thread->active_ns = now_ns;
    if (unseen_ns <= MAX_UNSEEN_NS + MAX_UNSEEN_PERIODS * period_ns)
        return 0;
    thread->sampled_cpu_ns += unseen_ns - period_ns;
    return unseen_ns / period_ns - 1;
}

bool traced_thread_poll(struct traced_thread *thread, uint64_t period_ns)
{
    uint64_t cpu_ns = thread->seen_cpu_ns;
    struct process_stat stat;
    if (!thread->has_run || cpu_ns < thread->sampled_cpu_ns + period_ns / 2 ||
        cpu_ns < thread->spared_cpu_ns ||
        !procfs_read_thread_stat(thread->pid, thread->tid, &stat) || stat.state != 'R')
        return true;
    if (thread->is_foreign || ptrace(PTRACE_SEIZE, thread->tid, NULL, NULL) < 0) {
        /* One that is just ending is refused too, as is one that another profiler has stopped. */
        if (++thread->refusals < MAX_REFUSALS)
            return true;
        thread->sampled_cpu_ns = cpu_ns;
        return false;
    }
    ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
    thread->is_held = true;
    thread->refusals = 0;
    thread->cpu = stat.cpu;
    thread->stack_root = stat.stack_address + ROOT_MARGIN;
    return true;
}

static struct event *copy(struct traced_thread *thread, const struct stopped_thread *stopped,
                          size_t stack_limit)
{
    uint64_t cpu_ns = thread->seen_cpu_ns, sp = stopped->registers.value[REGISTER_SP];
    if (cpu_ns <= thread->sampled_cpu_ns)
        return NULL;
    size_t depth = sample_stack_depth(sp, stopped->thread_pointer, thread->stack_root);
    size_t size = sample_copy_size(depth, stack_limit);
    struct event *event = event_create(EVENT_SAMPLE, 0, thread->pid, thread->tid, size);
    CLEANUP(target_memory_deinit) struct target_memory memory;
    target_memory_init(&memory, thread->tid);
    size_t copied = target_read_now(&memory, sp, event->data, size);
    event->sample = (struct raw_sample){
        .measure = {CPU_TIME_METRIC, .weight = cpu_ns - thread->sampled_cpu_ns},
        .cpu = thread->cpu,
        .registers = stopped->registers,
        .stack.size = copied,
        .stack_is_full = copied == size && size != depth,
    };
    thread->sampled_cpu_ns = cpu_ns;
    thread->passed_waits = 0;
    return event;
}

struct event *traced_thread_sample(struct traced_thread *thread, const siginfo_t *stop,
                                   size_t stack_limit)
{
    struct stopped_thread stopped;
    if (!stopped_thread_examine(stop->si_pid, &stopped) || !thread)
        return NULL;
    thread->is_foreign = stopped.is_foreign;
    /* A thread that has been woken counts as running, but used its time somewhere else. */
    bool passes = stopped.has_waited && ++thread->passed_waits < MAX_PASSED_WAITS;
    struct event *event = NULL;
    if (!passes && !stopped.is_foreign && !stopped.has_execed)
        event = copy(thread, &stopped, stack_limit);
    if (stopped.repeated_size)
        thread->spared_cpu_ns = thread->seen_cpu_ns + stopped.repeated_size * REPEAT_NS_PER_BYTE;
    return event;
}

void traced_thread_release(const siginfo_t *stop)
{
    /* A signal may have come before our request. A group stop takes effect again by itself. */
    bool is_for_signal = stop->si_status >> 8 == 0;
    ptrace(PTRACE_DETACH, stop->si_pid, NULL, (long)(is_for_signal ? stop->si_status : 0));
}
