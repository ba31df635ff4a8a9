/* Asks /proc what a thread is doing. The thread is never woken or stopped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"
#include "common/hash.h"

struct thread_probe {
    pid_t pid, tid;
    int times_fd, call_fd; /* kept open while descriptors are plentiful; or -1 */
};

struct schedule_times {
    uint64_t running_ns; /* while it runs, as of the last tick */
    uint64_t queued_ns;  /* ready to run; moves when it gets a CPU */
    uint64_t arrivals;   /* on a CPU: while this stands still, a blocked thread has not run */
};

enum {
    NOT_IN_A_CALL = -1 /* but in a page fault, or stopped */
};

struct blocked_call {
    long number;
    uint64_t arguments[6];
    uint64_t sp, pc; /* 0 for a thread of the kernel's */
};

/* Equal for a system call that the same code makes at the same depth. */
static inline uint64_t call_place(const struct blocked_call *call)
{
    return hash_word(hash_word(call->sp) ^ call->pc);
}

enum probe_answer {
    PROBE_FAILED, /* with errno */
    PROBE_RUNNABLE,
    PROBE_BLOCKED,
};

/* Whether this kernel tells it, and lets us see it of this process; with 0, of our own. */
bool thread_probe_check(pid_t pid, struct error *error);

void thread_probe_init(struct thread_probe *probe, pid_t pid, pid_t tid);
void thread_probe_deinit(struct thread_probe *probe);

bool thread_probe_times(struct thread_probe *probe, struct schedule_times *times);
enum probe_answer thread_probe_call(struct thread_probe *probe, struct blocked_call *call);
