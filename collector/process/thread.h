/* A thread of a target, and what it is called. */
#pragma once

#include "collector/record/recorder.h"
#include "collector/unwind/deep_stack.h"

struct thread {
    struct subject subject;
    pid_t inner_tid; /* in its own pid namespace; 0 until it is looked up */
    char *name;
    uint64_t named_ns;
    bool has_java_name;
    bool runs_java;
    bool is_sampled;
    bool is_active; /* sampled since its Java name was last read */
    uint64_t exited_ns;
    uint64_t described_segment;
    struct deep_stack deep;
};

struct thread *thread_create(const struct subject *process, pid_t tid, uint64_t start_ns);
void thread_destroy(struct thread *thread);

/* Names come from several sources and out of order, so each says when it held. */
void thread_set_kernel_name(struct thread *thread, const char *name, uint64_t time_ns);
void thread_set_java_name(struct thread *thread, const char *name, uint64_t time_ns);

/* Tells the recorder its name and kind, unless it knows them. */
void thread_describe(struct thread *thread, bool is_in_jvm, struct recorder *recorder);
