#include "collector/waits/thread_probe.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "collector/software/trace_permission.h"
#include "common/cleanup.h"
#include "common/text.h"

enum {
    MAX_ANSWER = 256
};

void thread_probe_init(struct thread_probe *probe, pid_t pid, pid_t tid)
{
    *probe = (struct thread_probe){pid, tid, -1, -1};
}

void thread_probe_deinit(struct thread_probe *probe)
{
    closep(&probe->times_fd);
    closep(&probe->call_fd);
}

/* Opening takes ten times as long as reading. */
static bool read_answer(const struct thread_probe *probe, const char *name, int *kept_fd,
                        char answer[MAX_ANSWER])
{
    AUTO_CLOSE int fd = -1;
    if (*kept_fd < 0) {
        snprintf(answer, MAX_ANSWER, "/proc/%d/task/%d/%s", probe->pid, probe->tid, name);
        if ((fd = open(answer, O_RDONLY | O_CLOEXEC)) < 0)
            return false;
        struct rlimit limit;
        if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 2)
            *kept_fd = take_fd(&fd);
    }
    ssize_t size = pread(fd >= 0 ? fd : *kept_fd, answer, MAX_ANSWER - 1, 0);
    answer[MAX(size, 0)] = '\0';
    return size > 0;
}

bool thread_probe_times(struct thread_probe *probe, struct schedule_times *times)
{
    char answer[MAX_ANSWER], *rest = answer;
    if (!read_answer(probe, "schedstat", &probe->times_fd, answer))
        return false;
    times->running_ns = strtoull(rest, &rest, 10);
    times->queued_ns = strtoull(rest, &rest, 10);
    times->arrivals = strtoull(rest, &rest, 10);
    return true;
}

enum probe_answer thread_probe_call(struct thread_probe *probe, struct blocked_call *call)
{
    char answer[MAX_ANSWER], *rest = answer;
    if (!read_answer(probe, "syscall", &probe->call_fd, answer))
        return PROBE_FAILED;
    if (text_starts_with(answer, "running"))
        return PROBE_RUNNABLE;
    *call = (struct blocked_call){.number = strtol(rest, &rest, 10)};
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = strtoull(rest, &rest, 16);
    call->sp = strtoull(rest, &rest, 16);
    call->pc = strtoull(rest, &rest, 16);
    return PROBE_BLOCKED;
}

bool thread_probe_check(pid_t pid, struct error *error)
{
    CLEANUP(thread_probe_deinit) struct thread_probe probe;
    struct schedule_times times;
    struct blocked_call call;
    thread_probe_init(&probe, getpid(), getpid());
    if (!thread_probe_times(&probe, &times) || !times.arrivals ||
        thread_probe_call(&probe, &call) == PROBE_FAILED) {
        error_set(error, "this kernel lacks /proc/PID/schedstat or /proc/PID/syscall");
        return error_hint(error, "it needs CONFIG_SCHED_INFO, which distributions' kernels have "
                                 "and sandboxes such as gVisor do not");
    }
    thread_probe_deinit(&probe);
    thread_probe_init(&probe, pid, pid);
    if (!pid || thread_probe_call(&probe, &call) != PROBE_FAILED ||
        (errno != EPERM && errno != EACCES))
        return true;
    trace_permission_explain(pid, error);
    return error_prefix(error, "the stacks of process %d cannot be read", pid);
}
