/* What the tracker does for a source that follows threads while they are off their CPUs. */
#pragma once

#include "collector/process/tracker.h"

/* Is told in the order in which things happened. */
struct wait_listener {
    void (*on_switch)(void *context, struct process *process, struct thread *thread,
                      uint64_t time_ns, enum switch_kind kind);
    /* A sample of a thread as it leaves its CPU. Its weight is the switches that it stands for. */
    void (*on_switch_sample)(void *context, struct process *process, struct thread *thread,
                             const struct raw_sample *sample);
    void (*on_exit)(void *context, struct thread *thread, uint64_t time_ns);
    void (*on_cut)(void *context, uint64_t time_ns);
    /* Switches may have been lost. */
    void (*on_loss)(void *context, uint64_t time_ns);
    void *context;
};

void tracker_set_wait_listener(struct tracker *tracker, const struct wait_listener *listener);

/* A source that adds up system calls, and records the sums later. */
struct call_listener {
    /* Takes in the calls until then, before a task, a pause, a mapping or an exit changes things.
     */
    void (*catch_up)(void *context, uint64_t until_ns);
    /* These two record what it holds: of one thread, or of all. */
    void (*on_thread_end)(void *context, const struct thread *thread);
    void (*on_cut)(void *context);
    void *context;
};

void tracker_set_call_listener(struct tracker *tracker, const struct call_listener *listener);
void tracker_catch_up_calls(struct tracker *tracker, uint64_t until_ns);
/* The sample's thread and process; NULL for a sample that does not count. */
struct thread *tracker_admit(struct tracker *tracker, const struct raw_sample *sample,
                             struct process **process);

/* Carries out the pauses, marks and tasks until then. */
void tracker_apply_requests(struct tracker *tracker, uint64_t until_ns);

struct name_pool *tracker_names(struct tracker *tracker);
/* The processes by pid, those that have just ended too. */
const struct map *tracker_processes(const struct tracker *tracker);

/*
 * The two halves of tracker_on_sample(), for a stack that is recorded later, or more than once. A
 * wait's stack is always whole, since the callers tell why it waits.
 */
uint32_t tracker_unwind(struct tracker *tracker, struct process *process, struct thread *thread,
                        const struct raw_sample *sample, struct frame_list *out);
/* Finds the peer by the raw sample's `peer_tid`. Records nothing during a pause. */
void tracker_record(struct tracker *tracker, struct process *process, struct thread *thread,
                    struct unwound_sample sample);
