#include "collector/process/tracker.h"

#include "collector/process/account.h"
#include "collector/process/process_jvm.h"
#include "collector/procfs.h"
#include "collector/record/frame_namer.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "result/vocabulary.h"

/* A thread is still sampled for a moment after the kernel has reported its exit. */
#define LINGER_NS (100 * NS_PER_MS)

struct tracker {
    struct tracker_options options;
    struct process_commons commons;
    struct recorder *recorder;
    struct unwinder *unwinder;
    struct frame_list stack;
    struct map processes;
    ARRAY(struct process *) jvms;
    struct account account;
    uint64_t drain;
    bool missed_records;
    uint64_t samples;
    uint64_t lost;
    uint64_t short_threads;
};

struct tracker *tracker_create(const struct tracker_options *options)
{
    struct tracker *tracker = NEW(struct tracker);
    tracker->options = *options;
    tracker->account.with_children = options->follows_children;
    tracker->unwinder = unwinder_create(options->whole_stacks);
    binary_store_init(&tracker->commons.binaries, options->max_open_files, binary_names_destroy);
    name_pool_init(&tracker->commons.names);
    agent_token_create(tracker->commons.agent_token);
    return tracker;
}

void tracker_destroy(struct tracker *tracker)
{
    map_for_each(entry, &tracker->processes)
        process_destroy(entry->value);
    map_deinit(&tracker->processes);
    array_deinit(&tracker->jvms);
    account_deinit(&tracker->account);
    array_deinit(&tracker->stack.frames);
    unwinder_destroy(tracker->unwinder);
    binary_store_deinit(&tracker->commons.binaries);
    name_pool_deinit(&tracker->commons.names);
    free(tracker);
}

void tracker_set_recorder(struct tracker *tracker, struct recorder *recorder)
{
    tracker->recorder = recorder;
}

const char *tracker_agent_token(const struct tracker *tracker)
{
    return tracker->commons.agent_token;
}

static void describe_changes(struct tracker *tracker, struct process *process)
{
    if (process->is_sampled)
        process_describe(process, tracker->recorder);
    map_for_each(entry, &process->threads) {
        struct thread *thread = entry->value;
        if (thread->is_sampled)
            thread_describe(thread, process->jvm.library_address, tracker->recorder);
    }
}

static void forget_process(struct tracker *tracker, struct process *process)
{
    process_jvm_end_drain(process, 0, false);
    describe_changes(tracker, process);
    for (size_t i = 0; i < tracker->jvms.count; i++)
        if (tracker->jvms.items[i] == process)
            array_splice(&tracker->jvms, i, 1, 0);
    map_remove(&tracker->processes, process->subject.pid);
    process_destroy(process);
}

/* Takes the place of any process that had the pid. */
static struct process *add_process(struct tracker *tracker, pid_t pid, uint64_t start_ns)
{
    struct process *old = map_get(&tracker->processes, pid);
    if (old)
        forget_process(tracker, old);
    struct process *process = process_create(&tracker->commons, pid, start_ns);
    map_put(&tracker->processes, pid, process);
    return process;
}

static void notice_jvm(struct tracker *tracker, struct process *process)
{
    if (process->jvm.library_address && !process->jvm.is_listed) {
        process->jvm.is_listed = true;
        array_push(&tracker->jvms, process);
    }
}

/* A process that we have not heard of is a target whose fork was lost, or none of ours. */
static struct process *find_process(struct tracker *tracker, pid_t pid, uint64_t time_ns)
{
    struct process *process = map_get(&tracker->processes, pid);
    if (process || pid <= 0 || tracker->options.sees_others || !tracker->options.follows_children)
        return process;
    process = add_process(tracker, pid, time_ns);
    process_read_procfs(process);
    notice_jvm(tracker, process);
    account_add(&tracker->account, pid, 0, false);
    return process;
}

void tracker_add_launched(struct tracker *tracker, pid_t pid, const char *agent_absence)
{
    struct process *process = add_process(tracker, pid, monotonic_ns());
    process->jvm.agent_absence = agent_absence ? string_copy(agent_absence) : NULL;
    account_add(&tracker->account, pid, 0, false);
}

void tracker_set_agent_absence(struct tracker *tracker, const char *reason)
{
    tracker->commons.agent_absence = reason;
}

void tracker_on_fork(struct tracker *tracker, uint64_t time_ns, pid_t parent_pid, pid_t parent_tid,
                     pid_t pid, pid_t tid)
{
    struct process *parent = find_process(tracker, parent_pid, time_ns), *process = parent;
    if (!parent || (pid != parent_pid && !tracker->options.follows_children)) {
        struct process *namesake = pid == tid ? map_get(&tracker->processes, pid) : NULL;
        if (namesake && namesake->exited_ns)
            forget_process(tracker, namesake);
        return;
    }
    if (pid != parent_pid) {
        process = add_process(tracker, pid, time_ns);
        process_set_name(process, parent->name);
        address_space_copy(&process->space, &parent->space);
        account_add(&tracker->account, pid, parent_pid, false);
    }
    struct thread *namesake = map_get(&process->threads, tid);
    if (namesake && namesake->exited_ns)
        thread_destroy(map_remove(&process->threads, tid));
    struct thread *thread = process_thread(process, tid, time_ns);
    const struct thread *creator = map_get(&parent->threads, parent_tid);
    if (!thread->name)
        thread_set_kernel_name(thread,
                               creator && creator->name && !creator->has_java_name ? creator->name
                                                                                   : parent->name,
                               time_ns);
}

void tracker_on_exit(struct tracker *tracker, uint64_t time_ns, pid_t pid, pid_t tid)
{
    struct process *process = map_get(&tracker->processes, pid);
    struct thread *thread = process ? map_get(&process->threads, tid) : NULL;
    if (!thread || thread->exited_ns)
        return;
    thread->exited_ns = time_ns;
    tracker->short_threads += !thread->is_sampled;
    if (--process->live_threads == 0)
        process->exited_ns = time_ns;
}

void tracker_on_name(struct tracker *tracker, uint64_t time_ns, pid_t pid, pid_t tid,
                     const char *name, bool is_exec)
{
    struct process *process = find_process(tracker, pid, time_ns);
    if (!process)
        return;
    if (is_exec) {
        /* The thread goes on, and has been counted. JDK 8's launcher execs itself again. */
        tracker->commons.new_threads -= process->threads.count > 0;
        char *agent_absence = TAKE(process->jvm.agent_absence);
        process = add_process(tracker, pid, time_ns);
        process->jvm.agent_absence = agent_absence;
        process_set_name(process, name);
    }
    thread_set_kernel_name(process_thread(process, tid, time_ns), name, time_ns);
}

void tracker_on_mapping(struct tracker *tracker, uint64_t time_ns, pid_t pid,
                        const struct mapping_event *mapping)
{
    struct process *process = find_process(tracker, pid, time_ns);
    if (!process)
        return;
    process_map(process, mapping);
    notice_jvm(tracker, process);
}

static bool has_java_frame(const struct frame_list *stack)
{
    array_for_each(frame, &stack->frames)
        if (frame->tier != TIER_NONE)
            return true;
    return false;
}

void tracker_on_sample(struct tracker *tracker, const struct raw_sample *sample)
{
    struct process *process = find_process(tracker, sample->pid, sample->time_ns);
    if (!process)
        return;
    struct thread *thread = process_thread(process, sample->tid, sample->time_ns);
    if (process->drain != tracker->drain) {
        process->drain = tracker->drain;
        target_memory_refresh(&process->memory);
        if (process->jvm.reader)
            hotspot_refresh(process->jvm.reader);
    }
    process_jvm_start_reader(process);
    struct unwind_target target = {&process->space,     &process->code_map,
                                   process->jvm.reader, process->jvm.problem != NULL,
                                   &thread->deep,       tracker->drain};
    uint32_t flags = unwinder_run(tracker->unwinder, &target, sample, &tracker->stack);

    if (!thread->name)
        thread_set_kernel_name(thread, process->name, 0);
    if (!thread->runs_java && has_java_frame(&tracker->stack)) {
        thread->runs_java = true;
        thread->described_segment = 0;
    }
    process->is_sampled = thread->is_sampled = thread->is_active = true;
    process_describe(process, tracker->recorder);
    thread_describe(thread, process->jvm.library_address, tracker->recorder);
    if (recorder_add_sample(tracker->recorder, &thread->subject, sample, &tracker->stack, flags))
        tracker->samples++;
    else
        tracker_on_loss(tracker, sample->time_ns, COUNT_LOST_BACKLOG, 1);
}

void tracker_on_loss(struct tracker *tracker, uint64_t time_ns, const char *key, uint64_t count)
{
    tracker->lost += count;
    recorder_add_count(tracker->recorder, key, count, time_ns);
    if (!text_equals(key, COUNT_LOST_RING) || tracker->missed_records)
        return;
    /* Mappings and forks may be among what was lost. Once a drain is enough. */
    tracker->missed_records = true;
    map_for_each(entry, &tracker->processes) {
        struct process *process = entry->value;
        if (!process->exited_ns)
            process_read_procfs(process);
        notice_jvm(tracker, process);
    }
}

void tracker_begin_drain(struct tracker *tracker)
{
    uint64_t now_ns = monotonic_ns();
    tracker->drain++;
    tracker->missed_records = false;
    array_for_each(jvm, &tracker->jvms)
        recorder_add_count(tracker->recorder, COUNT_LOST_AGENT,
                           process_jvm_begin_drain(*jvm, now_ns), now_ns);
}

void tracker_end_drain(struct tracker *tracker, bool is_last)
{
    uint64_t now_ns = monotonic_ns();
    array_for_each(jvm, &tracker->jvms)
        process_jvm_end_drain(*jvm, now_ns, is_last);
}

static void forget_ended_threads(struct process *process, uint64_t before_ns)
{
    CLEANUP(pid_list_deinit) struct pid_list ended = {0};
    map_for_each(entry, &process->threads) {
        const struct thread *thread = entry->value;
        if (thread->exited_ns && thread->exited_ns < before_ns)
            array_push(&ended.pids, thread->subject.tid);
    }
    array_for_each(tid, &ended.pids)
        thread_destroy(map_remove(&process->threads, *tid));
}

static void record_counts(struct tracker *tracker, uint64_t now_ns)
{
    struct cpu_time used = account_poll(&tracker->account);
    recorder_add_count(tracker->recorder, COUNT_ACCOUNT_USER, used.user_ns, now_ns);
    recorder_add_count(tracker->recorder, COUNT_ACCOUNT_KERNEL, used.kernel_ns, now_ns);
    recorder_add_count(tracker->recorder, COUNT_THREADS, tracker->commons.new_threads, now_ns);
    recorder_add_count(tracker->recorder, COUNT_SHORT_THREADS, tracker->short_threads, now_ns);
    tracker->commons.new_threads = tracker->short_threads = 0;
}

void tracker_tidy(struct tracker *tracker, uint64_t now_ns)
{
    record_counts(tracker, now_ns);
    ARRAY(struct process *) ended = {0};
    map_for_each(entry, &tracker->processes) {
        struct process *process = entry->value;
        describe_changes(tracker, process);
        forget_ended_threads(process, now_ns - LINGER_NS);
        /* Its exit may have been lost. */
        if (!process->exited_ns && !map_get(&tracker->account.entries, process->subject.pid))
            process->exited_ns = now_ns;
        if (process->exited_ns && process->exited_ns < now_ns - LINGER_NS)
            array_push(&ended, process);
        else if (process->jvm.reader)
            hotspot_sweep(process->jvm.reader);
    }
    array_for_each(process, &ended)
        forget_process(tracker, *process);
    array_deinit(&ended);
}

void tracker_sweep(struct tracker *tracker)
{
    name_pool_sweep(&tracker->commons.names);
    binary_store_sweep(&tracker->commons.binaries);
}

bool tracker_is_urgent(const struct tracker *tracker, uint64_t now_ns)
{
    array_for_each(jvm, &tracker->jvms)
        if ((*jvm)->jvm.reader && hotspot_is_unloading((*jvm)->jvm.reader, now_ns))
            return true;
    return false;
}

uint64_t tracker_sample_count(const struct tracker *tracker)
{
    return tracker->samples;
}

uint64_t tracker_lost_count(const struct tracker *tracker)
{
    return tracker->lost;
}

void tracker_list_live(const struct tracker *tracker, struct pid_list *list)
{
    map_for_each(entry, &tracker->processes)
        if (!((const struct process *)entry->value)->exited_ns)
            array_push(&list->pids, (pid_t)entry->key);
}

void tracker_release_agents(struct tracker *tracker)
{
    array_for_each(process, &tracker->jvms) {
        struct process_jvm *jvm = &(*process)->jvm;
        if (jvm->agent)
            agent_link_destroy(TAKE(jvm->agent));
    }
}
