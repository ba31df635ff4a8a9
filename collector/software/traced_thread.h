/*
 * One thread under the ptrace sampler. It is traced only from the request to stop until it has been
 * copied, so its signals, its job control and its parent's waits go their usual way. Only the
 * tracer's thread calls these.
 */
#pragma once

#include "collector/software/events.h"

struct traced_thread {
    pid_t pid, tid;
    uint64_t sampled_cpu_ns; /* its CPU time that samples stand for already */
    uint64_t seen_cpu_ns;
    uint64_t spared_cpu_ns; /* it is not stopped before it has used this much */
    uint64_t active_ns;     /* when that last grew */
    uint64_t stack_root;
    uint32_t cpu;
    unsigned refusals, passed_waits; /* in a row */
    bool is_held;                    /* it has been asked to stop */
    bool has_run;                    /* between the last two looks */
    bool is_foreign;
    bool is_removed;
};

/* For one that is not new, only the time from now on counts. */
struct traced_thread *traced_thread_create(pid_t pid, pid_t tid, bool is_new);

/* Reads its CPU time. Returns how many samples are lost, since the last look was too long ago. */
uint64_t traced_thread_look(struct traced_thread *thread, uint64_t period_ns, uint64_t now_ns);

/* After a look, asks it to stop if it is running and a sample is due. False if it cannot be
 * sampled. */
bool traced_thread_poll(struct traced_thread *thread, uint64_t period_ns);

/*
 * After a look at a thread that has stopped, returns its sample, without the time, or NULL. It also
 * undoes what the stop did to a system call, so call it before each release, even with no `thread`.
 */
struct event *traced_thread_sample(struct traced_thread *thread, const siginfo_t *stop,
                                   size_t stack_limit);
void traced_thread_release(const siginfo_t *stop);
