/* A thread of a target, and what it is called. */
#pragma once

#include "collector/record/recorder.h"
#include "collector/unwind/deep_stack.h"
#include "collector/unwind/trail.h"

struct thread {
    struct subject subject;
    pid_t inner_tid; /* in its own pid namespace; 0 until it is looked up */
    char *name;
    uint64_t named_ns;
    bool has_java_name;
    bool runs_java;
    bool is_sampled;
    bool is_sampled_running;
    bool is_mentioned; /* by a mark, a task or another's wait */
    bool is_active;    /* sampled since its Java name was last read */
    uint64_t exited_ns;
    uint64_t described_segment;
    struct deep_stack deep;
    struct trail trail;
    struct map sources; /* by kind and CPU: the id of the one source whose samples count */
    ARRAY(struct task {
        char *name; /* NULL where its record was lost */
        uint64_t start_ns;
    }) tasks; /* the innermost last */
};

struct thread *thread_create(const struct subject *process, pid_t tid, uint64_t start_ns);
void thread_destroy(struct thread *thread);

/* Names come from several sources and out of order, so each says when it held. */
void thread_set_kernel_name(struct thread *thread, const char *name, uint64_t time_ns);
void thread_set_java_name(struct thread *thread, const char *name, uint64_t time_ns);
/* Whether the kernel, which keeps only the start of a name, would see no difference. */
bool thread_name_starts_alike(const struct thread *thread, const char *name);

/* Tells the recorder its name and kind, unless it knows them. */
void thread_describe(struct thread *thread, bool is_in_jvm, struct recorder *recorder);

/* A task's depth is the number of tasks around it. Any that are as deep or deeper end. */
void thread_begin_task(struct thread *thread, size_t depth, const char *name, uint64_t time_ns,
                       struct recorder *recorder);
void thread_end_tasks(struct thread *thread, size_t depth, uint64_t time_ns,
                      struct recorder *recorder);
/* Records the running tasks until now, as the end of a result needs, and goes on with them. */
void thread_split_tasks(struct thread *thread, uint64_t time_ns, struct recorder *recorder);

static inline const char *thread_task(const struct thread *thread)
{
    return thread->tasks.count ? thread->tasks.items[thread->tasks.count - 1].name : NULL;
}
