#include "collector/process/process.h"

#include "collector/container/container.h"
#include "collector/process/process_agent.h"
#include "collector/process/process_jvm.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "result/vocabulary.h"

struct process *process_create(struct process_commons *commons, pid_t pid, uint64_t start_ns)
{
    struct process *process = NEW(struct process);
    process->subject = (struct subject){.pid = pid, .process_start_ns = start_ns};
    process->commons = commons;
    process->name = string_copy("");
    target_memory_init(&process->memory, pid);
    address_space_init(&process->space, &commons->binaries, &process->memory);
    code_map_init(&process->code_map, &commons->names);
    process->jit = jit_create(&commons->jit_support, &commons->names, pid, start_ns);
    return process;
}

void process_destroy(struct process *process)
{
    process_agent_deinit(process);
    process_jvm_deinit(process);
    map_for_each(entry, &process->threads)
        thread_destroy(entry->value);
    map_deinit(&process->threads);
    jit_destroy(process->jit, process->exited_ns);
    code_map_deinit(&process->code_map);
    address_space_deinit(&process->space);
    target_memory_deinit(&process->memory);
    free(process->name);
    free(process->container);
    free(process);
}

void process_set_name(struct process *process, const char *name)
{
    free(process->name);
    process->name = string_copy(name);
    process->described_segment = 0;
}

const char *process_container(struct process *process)
{
    char *label = process->knows_container ? NULL : container_label(process->memory.pid);
    process->knows_container = true;
    if (label) {
        free(process->container);
        process->container = label;
    }
    return process->container;
}

void process_map(struct process *process, const struct mapping_event *mapping)
{
    const struct mapping *mapped = address_space_map(&process->space, mapping);
    if (!mapped)
        return;
    process_jvm_notice_mapping(process, mapped);
    process_agent_notice_mapping(process, mapped);
    jit_notice_mapping(process->jit, mapped);
}

static void map_if_new(void *context, const struct mapping_event *mapping, bool executable)
{
    struct process *process = context;
    const struct mapping *known = range_list_value(&process->space.mappings, mapping->start);
    bool is_known =
        known && known->event.inode == mapping->inode && known->event.end >= mapping->end &&
        known->event.start - known->event.file_offset == mapping->start - mapping->file_offset;
    if (executable && !is_known)
        process_map(process, mapping);
}

/* An agent can claim any tid, and must not have us read another process by way of it. */
static bool has_thread(const struct process *process, pid_t tid)
{
    struct process_stat stat;
    return procfs_read_thread_stat(process->subject.pid, tid, &stat);
}

/* A process's memory and files cannot be reached by way of a thread that has ended. */
static void read_through_live_thread(struct process *process)
{
    const struct thread *oldest = NULL;
    map_for_each(entry, &process->threads) {
        const struct thread *thread = entry->value;
        if (!thread->exited_ns &&
            (!oldest || thread->subject.thread_start_ns < oldest->subject.thread_start_ns) &&
            has_thread(process, thread->subject.tid))
            oldest = thread;
    }
    if (oldest)
        process->memory.pid = oldest->subject.tid;
}

void process_end_thread(struct process *process, struct thread *thread, uint64_t time_ns)
{
    if (thread->exited_ns)
        return;
    thread->exited_ns = time_ns;
    if (--process->live_threads == 0)
        process->exited_ns = time_ns;
    else if (thread->subject.tid == process->memory.pid)
        read_through_live_thread(process);
}

static void read_threads(struct process *process)
{
    pid_t pid = process->subject.pid;
    CLEANUP(pid_list_deinit) struct pid_list tids = {0};
    CLEANUP(map_deinit) struct map live = {0};
    if (!procfs_list_threads(pid, &tids))
        return;
    struct process_stat leader;
    bool leader_has_ended = procfs_read_stat(pid, &leader) && leader.state == 'Z';
    array_for_each(tid, &tids.pids) {
        uint64_t now_ns = monotonic_ns();
        AUTO_FREE char *name = file_read_text("/proc/%d/task/%d/comm", pid, *tid);
        if (name && *tid == pid && !process->name[0])
            process_set_name(process, name);
        if (!name || (*tid == pid && leader_has_ended))
            continue;
        struct thread *thread = process_thread(process, *tid, process->subject.process_start_ns);
        map_put(&live, *tid, thread);
        if (!thread->has_java_name)
            thread_set_kernel_name(thread, name, now_ns);
    }
    /* Short threads can all have given way to others since the list was read. */
    if (live.count == 0 && leader_has_ended && !process_stat_is_over(&leader))
        return;
    map_for_each(entry, &process->threads)
        if (!map_get(&live, entry->key))
            process_end_thread(process, entry->value, monotonic_ns());
    if (leader_has_ended)
        read_through_live_thread(process);
}

void process_read_procfs(struct process *process)
{
    read_threads(process);
    procfs_read_mappings(process->memory.pid, map_if_new, process);
    /* The list is by address, and the code cache lies below libjvm as often as not. */
    array_for_each(range, &process->space.mappings.ranges)
        if (!((const struct mapping *)range->value)->binary)
            process_jvm_notice_mapping(process, range->value);
}

struct thread *process_thread(struct process *process, pid_t tid, uint64_t time_ns)
{
    struct thread *thread = map_get(&process->threads, tid);
    if (!thread) {
        thread = thread_create(&process->subject, tid, time_ns);
        map_put(&process->threads, tid, thread);
        process->live_threads++;
        process->commons->new_threads++;
    }
    return thread;
}

struct thread *process_find_inner_thread(struct process *process, pid_t inner_tid)
{
    if (!process->inner_pid)
        process->inner_pid = procfs_inner_id(process->subject.pid);
    if (process->inner_pid == process->subject.pid)
        return map_get(&process->threads, inner_tid);
    map_for_each(entry, &process->threads) {
        struct thread *thread = entry->value;
        if (!thread->inner_tid)
            thread->inner_tid = procfs_inner_id(thread->subject.tid);
        if (thread->inner_tid == inner_tid && !thread->exited_ns)
            return thread;
    }
    return NULL;
}

void process_describe(struct process *process, struct recorder *recorder)
{
    jit_describe(process->jit, process->exited_ns, recorder);
    if (process->described_segment == recorder_segment(recorder))
        return;
    process->described_segment = recorder_segment(recorder);
    const char *main_class = process->jvm.main_class;
    AUTO_FREE char *name =
        main_class ? string_format("%s %s", process->name, main_class) : string_copy(process->name);
    recorder_add_fact(recorder, &process->subject, FACT_NAME, name);
    if (process_container(process))
        recorder_add_fact(recorder, &process->subject, FACT_CONTAINER, process->container);
    process_jvm_describe(process, recorder);
}
