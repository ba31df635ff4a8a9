/* What the tracker does between drains: counts, late names, and forgetting what has ended. */
#include "collector/process/tracker_state.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "result/vocabulary.h"

/* A thread is still sampled for a moment after the kernel has reported its exit. */
#define LINGER_NS (100 * NS_PER_MS)

enum {
    NEW_NAMES_PART = 16
};

static void describe_changes(struct tracker *tracker, struct process *process)
{
    if (process->is_sampled)
        process_describe(process, tracker->recorder);
    map_for_each(entry, &process->threads) {
        struct thread *thread = entry->value;
        if (thread->is_sampled || thread->is_mentioned)
            thread_describe(thread, process->jvm.library_address, tracker->recorder);
    }
}

void tracker_forget_process(struct tracker *tracker, struct process *process)
{
    describe_changes(tracker, process);
    for (size_t i = 0; i < tracker->attended.count; i++)
        if (tracker->attended.items[i] == process)
            array_splice(&tracker->attended, i, 1, 0);
    map_remove(&tracker->processes, process->subject.pid);
    process_destroy(process);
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
    struct recorder *recorder = tracker->recorder;
    /* Dated from the start of their span, so that a ring buffer holds none from before its own. */
    uint64_t since_ns = tracker->counted_ns;
    tracker->counted_ns = now_ns;
    struct cpu_time used = account_poll(&tracker->account);
    /* These tell what sampling missed, so they count only where it was meant to see everything. */
    if (tracker->options.keeps_account && !tracker->was_paused) {
        recorder_add_count(recorder, COUNT_ACCOUNT_USER, used.user_ns, since_ns);
        recorder_add_count(recorder, COUNT_ACCOUNT_KERNEL, used.kernel_ns, since_ns);
        recorder_add_count(recorder, COUNT_SHORT_THREADS, tracker->short_threads, since_ns);
    }
    recorder_add_count(recorder, COUNT_THREADS, tracker->commons.new_threads, since_ns);
    recorder_add_count(recorder, COUNT_LOST_AGENT, tracker->lost_agent_records, since_ns);
    tracker->commons.new_threads = tracker->short_threads = tracker->lost_agent_records = 0;
    tracker->was_paused = tracker_is_paused(tracker);
}

void tracker_tidy(struct tracker *tracker, uint64_t now_ns)
{
    tracker_record_pause(tracker, now_ns);
    tracker_find_lost_children(tracker);
    record_counts(tracker, now_ns);
    ARRAY(struct process *) ended = {0};
    size_t threads = 0;
    map_for_each(entry, &tracker->processes) {
        struct process *process = entry->value;
        describe_changes(tracker, process);
        forget_ended_threads(process, now_ns - LINGER_NS);
        threads += process->threads.count;
        /* Its exit may have been lost. */
        if (!process->exited_ns && !map_get(&tracker->account.entries, process->subject.pid))
            process->exited_ns = now_ns;
        if (process->exited_ns && process->exited_ns < now_ns - LINGER_NS)
            array_push(&ended, process);
        else if (process->jvm.reader)
            hotspot_sweep(process->jvm.reader);
    }
    recorder_note_living(tracker->recorder, tracker->commons.names.names.count, threads);
    array_for_each(process, &ended)
        tracker_forget_process(tracker, *process);
    array_deinit(&ended);
}

void tracker_end_result(struct tracker *tracker, uint64_t now_ns)
{
    tracker_cut_waits(tracker, now_ns);
    tracker_tell_followers(tracker, conclude, now_ns);
    tracker_tidy(tracker, now_ns);
    map_for_each(slot, &tracker->processes) {
        struct process *process = slot->value;
        tracker->commons.new_threads += process->live_threads;
        map_for_each(entry, &process->threads) {
            struct thread *thread = entry->value;
            thread_split_tasks(thread, now_ns, tracker->recorder);
        }
    }
}

void tracker_restart_account(struct tracker *tracker)
{
    account_poll(&tracker->account);
}

void tracker_sweep(struct tracker *tracker)
{
    /* It visits every name, so it waits until there are a good many new ones. */
    struct name_pool *names = &tracker->commons.names;
    if (names->names.count > names->kept_count + names->kept_count / NEW_NAMES_PART)
        name_pool_sweep(names);
    binary_store_sweep(&tracker->commons.binaries);
    recorder_forget_frames(tracker->recorder);
}
