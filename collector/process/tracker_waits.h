/* What the tracker does for the sources that follow the first: those of waits, I/O and memory. */
#pragma once

#include "collector/process/tracker.h"

/* Is told in the order in which things happened. Each hook is optional. */
struct follower {
    void *context;
    /* Reports its samples until then, so that they take their places among the first source's. */
    void (*catch_up)(void *context, uint64_t until_ns);
    /* The same for one that only adds up, before a task, a pause, a mapping or an exit. */
    void (*before_change)(void *context, uint64_t until_ns);
    /* These two record what it holds: of one thread, or of all. See tracker_cut_waits(). */
    void (*on_thread_end)(void *context, const struct thread *thread, uint64_t time_ns);
    void (*on_cut)(void *context, uint64_t time_ns);
    /* Records what a result that is closed now should have from it. */
    void (*conclude)(void *context, uint64_t now_ns);

    void (*on_switch)(void *context, struct thread *thread, uint64_t time_ns,
                      enum switch_kind kind);
    /* A sample of a thread as it leaves its CPU. Its weight is the switches that it stands for. */
    void (*on_switch_sample)(void *context, struct process *process, struct thread *thread,
                             const struct raw_sample *sample);
    /* Records of the first source's have been lost. */
    void (*on_loss)(void *context, uint64_t time_ns);
};

/* Before the first drain. */
void tracker_add_follower(struct tracker *tracker, const struct follower *follower);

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
