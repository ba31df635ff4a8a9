#include "collector/process/thread.h"

#include "common/text.h"
#include "result/jvm_threads.h"

struct thread *thread_create(const struct subject *process, pid_t tid, uint64_t start_ns)
{
    struct thread *thread = NEW(struct thread);
    thread->subject = *process;
    thread->subject.tid = tid;
    thread->subject.thread_start_ns = start_ns;
    return thread;
}

void thread_destroy(struct thread *thread)
{
    deep_stack_deinit(&thread->deep);
    trail_deinit(&thread->trail);
    map_deinit(&thread->sources);
    array_for_each(task, &thread->tasks)
        free(task->name);
    array_deinit(&thread->tasks);
    free(thread->name);
    free(thread);
}

static void set_name(struct thread *thread, const char *name, uint64_t time_ns, bool is_java)
{
    if (time_ns < thread->named_ns)
        return;
    thread->named_ns = time_ns;
    thread->has_java_name = is_java;
    if (thread->name && text_equals(thread->name, name))
        return;
    free(thread->name);
    thread->name = string_copy(name);
    thread->described_segment = 0;
}

void thread_set_kernel_name(struct thread *thread, const char *name, uint64_t time_ns)
{
    if (!thread->has_java_name || !text_starts_with(thread->name, name))
        set_name(thread, name, time_ns, false);
}

void thread_set_java_name(struct thread *thread, const char *name, uint64_t time_ns)
{
    /* The main thread takes this name on once `main` has returned. */
    if (name[0] && !text_equals(name, "DestroyJavaVM"))
        set_name(thread, name, time_ns, true);
}

bool thread_name_starts_alike(const struct thread *thread, const char *name)
{
    enum {
        KERNEL_NAME_LENGTH = 15
    };
    return thread->name && strncmp(thread->name, name, KERNEL_NAME_LENGTH) == 0;
}

static enum thread_kind kind_by_name(const struct thread *thread)
{
    enum thread_kind kind = jvm_thread_kind(thread->name);
    return kind == THREAD_GC && thread->runs_java ? THREAD_APPLICATION : kind;
}

void thread_describe(struct thread *thread, bool is_in_jvm, struct recorder *recorder)
{
    if (!thread->name || thread->described_segment == recorder_segment(recorder))
        return;
    thread->described_segment = recorder_segment(recorder);
    recorder_add_thread_name(recorder, &thread->subject, thread->name,
                             is_in_jvm ? kind_by_name(thread) : THREAD_APPLICATION);
}

static void record_task(struct thread *thread, const struct task *task, uint64_t end_ns,
                        struct recorder *recorder)
{
    if (task->name)
        recorder_add_span(recorder, &thread->subject, SPAN_TASK, task->name, task->start_ns,
                          end_ns);
}

void thread_end_tasks(struct thread *thread, size_t depth, uint64_t time_ns,
                      struct recorder *recorder)
{
    while (thread->tasks.count > depth) {
        struct task *task = &thread->tasks.items[--thread->tasks.count];
        record_task(thread, task, time_ns, recorder);
        free(task->name);
    }
}

void thread_begin_task(struct thread *thread, size_t depth, const char *name, uint64_t time_ns,
                       struct recorder *recorder)
{
    enum {
        MAX_TASK_DEPTH = 1024
    };
    if (depth >= MAX_TASK_DEPTH)
        return;
    thread_end_tasks(thread, depth, time_ns, recorder);
    while (thread->tasks.count < depth)
        array_push(&thread->tasks, (struct task){0});
    array_push(&thread->tasks, (struct task){string_copy(name), time_ns});
}

void thread_split_tasks(struct thread *thread, uint64_t time_ns, struct recorder *recorder)
{
    array_for_each(task, &thread->tasks) {
        record_task(thread, task, time_ns, recorder);
        task->start_ns = time_ns;
    }
}
