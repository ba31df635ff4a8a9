#include "collector/process/tracker_state.h"

#include "collector/process/process_agent.h"
#include "collector/process/process_jvm.h"
#include "collector/procfs.h"
#include "collector/record/frame_namer.h"
#include "collector/unwind/runtime_mode.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "result/vocabulary.h"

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
    jit_support_close(&tracker->commons.jit_support);
    map_for_each(entry, &tracker->processes)
        process_destroy(entry->value);
    map_deinit(&tracker->processes);
    array_deinit(&tracker->attended);
    array_deinit(&tracker->followers);
    account_deinit(&tracker->account);
    request_queue_deinit(&tracker->commons.requests);
    array_deinit(&tracker->stack.frames);
    array_deinit(&tracker->shown_stack.frames);
    unwinder_destroy(tracker->unwinder);
    if (tracker->wait_unwinder)
        unwinder_destroy(tracker->wait_unwinder);
    binary_store_deinit(&tracker->commons.binaries);
    name_pool_deinit(&tracker->commons.names);
    free(tracker);
}

void tracker_set_recorder(struct tracker *tracker, struct recorder *recorder)
{
    tracker->recorder = recorder;
}

struct recorder *tracker_recorder(const struct tracker *tracker)
{
    return tracker->recorder;
}

const char *tracker_agent_token(const struct tracker *tracker)
{
    return tracker->commons.agent_token;
}

struct jit_support *tracker_jit_support(struct tracker *tracker)
{
    return &tracker->commons.jit_support;
}

/* Takes the place of any process that had the pid. */
static struct process *add_process(struct tracker *tracker, pid_t pid, uint64_t start_ns)
{
    struct process *old = map_get(&tracker->processes, pid);
    if (old)
        tracker_forget_process(tracker, old);
    struct process *process = process_create(&tracker->commons, pid, start_ns);
    map_put(&tracker->processes, pid, process);
    return process;
}

static void notice_runtime(struct tracker *tracker, struct process *process)
{
    if ((process->jvm.library_address || process->agent.expected_until_ns) &&
        !process->is_attended) {
        process->is_attended = true;
        array_push(&tracker->attended, process);
    }
}

static struct process *add_running(struct tracker *tracker, pid_t pid, uint64_t time_ns,
                                   bool is_from_before)
{
    struct process *process = add_process(tracker, pid, time_ns);
    process_read_procfs(process);
    /* An agent that it has from before is another collector's. */
    if (is_from_before)
        process->agent.expected_until_ns = 0;
    notice_runtime(tracker, process);
    account_add(&tracker->account, pid, 0, is_from_before);
    return process;
}

/* A process that we have not heard of is a target whose fork was lost, or none of ours. */
static struct process *find_process(struct tracker *tracker, pid_t pid, uint64_t time_ns)
{
    struct process *process = map_get(&tracker->processes, pid);
    const struct tracker_options *options = &tracker->options;
    if (process || pid <= 0 ||
        !(options->takes_all || (options->follows_children && !options->sees_others)))
        return process;
    return add_running(tracker, pid, time_ns, options->takes_all);
}

struct process *tracker_add_attached(struct tracker *tracker, pid_t pid)
{
    struct process *process = add_running(tracker, pid, monotonic_ns(), true);
    process_jvm_start_reader(process);
    return process;
}

void tracker_expect_agent(struct tracker *tracker, struct process *process, const char *token)
{
    if (token) {
        snprintf(tracker->commons.agent_token, sizeof(tracker->commons.agent_token), "%s", token);
        tracker->commons.held_at_exit = process->subject.pid;
    }
    process_agent_expect(process);
    notice_runtime(tracker, process);
}

void tracker_read_again(struct tracker *tracker, struct process *process)
{
    process_read_procfs(process);
    notice_runtime(tracker, process);
}

void tracker_add_launched(struct tracker *tracker, pid_t pid, const char *agent_absence)
{
    struct process *process = add_process(tracker, pid, monotonic_ns());
    process->agent.absence = agent_absence ? string_copy(agent_absence) : NULL;
    process->awaits_exec = tracker->options.sees_others;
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
    if (!parent ||
        (pid != parent_pid && !tracker->options.follows_children && !tracker->options.takes_all)) {
        struct process *namesake = pid == tid ? map_get(&tracker->processes, pid) : NULL;
        if (namesake && namesake->exited_ns)
            tracker_forget_process(tracker, namesake);
        return;
    }
    if (pid != parent_pid) {
        process = add_process(tracker, pid, time_ns);
        process_set_name(process, parent->name);
        process->container = process_container(parent) ? string_copy(parent->container) : NULL;
        address_space_copy(&process->space, &parent->space);
        jit_inherit(process->jit, parent->jit);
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
    tracker_apply_requests(tracker, time_ns);
    tracker_tell_followers(tracker, before_change, time_ns);
    tracker_tell_followers(tracker, on_thread_end, thread, time_ns);
    thread_end_tasks(thread, 0, time_ns, tracker->recorder);
    tracker->short_threads += !thread->is_sampled_running;
    process_end_thread(process, thread, time_ns);
}

void tracker_on_name(struct tracker *tracker, uint64_t time_ns, pid_t pid, pid_t tid,
                     const char *name, bool is_exec)
{
    tracker_catch_up(tracker, time_ns);
    struct process *process = find_process(tracker, pid, time_ns);
    if (!process)
        return;
    if (is_exec) {
        tracker_tell_followers(tracker, before_change, time_ns);
        map_for_each(entry, &process->threads)
            tracker_tell_followers(tracker, on_thread_end, entry->value, time_ns);
        /* The thread goes on, and has been counted. JDK 8's launcher execs itself again. */
        tracker->commons.new_threads -= process->threads.count > 0;
        char *agent_absence = TAKE(process->agent.absence);
        char *container = TAKE(process->container);
        process = add_process(tracker, pid, time_ns);
        process->agent.absence = agent_absence;
        process->container = container;
        process_set_name(process, name);
    }
    thread_set_kernel_name(process_thread(process, tid, time_ns), name, time_ns);
}

void tracker_on_mapping(struct tracker *tracker, uint64_t time_ns, pid_t pid,
                        const struct mapping_event *mapping)
{
    tracker_catch_up(tracker, time_ns);
    struct process *process = find_process(tracker, pid, time_ns);
    if (!process)
        return;
    tracker_tell_followers(tracker, before_change, time_ns);
    process_map(process, mapping);
    notice_runtime(tracker, process);
}

/* A thread that was born during an attach can have two sources on a CPU. */
static bool is_from_second_source(struct thread *thread, const struct raw_sample *sample)
{
    uint64_t key = (uint64_t)sample->source_kind << 32 | sample->cpu;
    void *id = (void *)sample->source_id, *first = map_get(&thread->sources, key);
    if (id && !first)
        map_put(&thread->sources, key, id);
    return id && first && first != id;
}

/*
 * A JVM starts under a frame with an untouched page, where the kernel's copies stop. Reading the
 * page mends that, and is done before the slow first unwinding in libjvm.
 */
static void touch_stack(struct process *process, const struct raw_sample *sample)
{
    uint8_t unused[16 << 10];
    if (!sample->stack_is_full)
        target_read_now(&process->memory, stack_copy_end(&sample->stack), unused, sizeof(unused));
}

uint32_t tracker_unwind(struct tracker *tracker, struct process *process, struct thread *thread,
                        const struct raw_sample *sample, struct frame_list *out)
{
    if (process->drain != tracker->drain) {
        process->drain = tracker->drain;
        target_memory_refresh(&process->memory);
        jit_refresh(process->jit);
        if (process->jvm.reader)
            hotspot_refresh(process->jvm.reader);
    }
    process_jvm_start_reader(process);
    /* The copy of a waiting thread's stack is as long as it needs to be. */
    struct deep_stack *deep = sample->measure.wait ? NULL : &thread->deep;
    struct unwind_target target = {&process->space,
                                   &process->code_map,
                                   process->jvm.reader,
                                   process->jvm.problem != NULL,
                                   deep,
                                   tracker->drain,
                                   process->jit};
    if (sample->measure.wait && !tracker->wait_unwinder)
        tracker->wait_unwinder = unwinder_create(true);
    struct unwinder *unwinder = sample->measure.wait ? tracker->wait_unwinder : tracker->unwinder;
    uint32_t flags = unwinder_run(unwinder, &target, sample, out);
    if (!thread->runs_java && stack_has_java_frame(out)) {
        thread->runs_java = true;
        thread->described_segment = 0;
    }
    process->is_sampled = thread->is_sampled = thread->is_active = true;
    return flags;
}

static const struct frame_list *apply_runtime_mode(struct tracker *tracker,
                                                   const struct frame_list *stack)
{
    if (tracker->options.runtime_mode == RUNTIME_MIXED)
        return stack;
    tracker->shown_stack.frames.count = 0;
    array_for_each(frame, &stack->frames)
        frame_list_add(&tracker->shown_stack, *frame);
    runtime_mode_apply(tracker->options.runtime_mode, &tracker->commons.names,
                       &tracker->shown_stack);
    return &tracker->shown_stack;
}

void tracker_record(struct tracker *tracker, struct process *process, struct thread *thread,
                    struct unwound_sample sample)
{
    if (tracker_is_paused(tracker))
        return;
    if (!thread->name)
        thread_set_kernel_name(thread, process->name, 0);
    process->is_sampled = thread->is_sampled = true;
    process_describe(process, tracker->recorder);
    thread_describe(thread, process->jvm.library_address, tracker->recorder);
    struct thread *peer =
        sample.raw->peer_tid ? map_get(&process->threads, sample.raw->peer_tid) : NULL;
    if (peer) {
        peer->is_mentioned = true;
        sample.peer = &peer->subject;
    }
    sample.stack = apply_runtime_mode(tracker, sample.stack);
    if (recorder_add_sample(tracker->recorder, &thread->subject, &sample))
        tracker->samples++;
    else
        tracker_on_loss(tracker, sample.raw->time_ns, COUNT_LOST_BACKLOG, 1);
}

struct thread *tracker_admit(struct tracker *tracker, const struct raw_sample *sample,
                             struct process **process)
{
    *process =
        tracker_is_paused(tracker) ? NULL : find_process(tracker, sample->pid, sample->time_ns);
    if (!*process || (*process)->awaits_exec)
        return NULL;
    struct thread *thread = process_thread(*process, sample->tid, sample->time_ns);
    return is_from_second_source(thread, sample) ? NULL : thread;
}

void tracker_on_sample(struct tracker *tracker, const struct raw_sample *sample)
{
    tracker_apply_requests(tracker, sample->time_ns);
    struct process *process;
    struct thread *thread = tracker_admit(tracker, sample, &process);
    if (!thread)
        return;
    if (!thread->is_sampled_running && process->jvm.library_address)
        touch_stack(process, sample);
    thread->is_sampled_running = true;
    uint32_t flags = tracker_unwind(tracker, process, thread, sample, &tracker->stack);
    tracker_record(
        tracker, process, thread,
        (struct unwound_sample){sample, &tracker->stack, flags, .task = thread_task(thread)});
}

void tracker_on_loss(struct tracker *tracker, uint64_t time_ns, const char *key, uint64_t count)
{
    tracker->lost += count;
    recorder_add_count(tracker->recorder, key, count, time_ns);
    if (!text_equals(key, COUNT_LOST_RING))
        return;
    tracker_tell_followers(tracker, on_loss, time_ns);
    if (tracker->missed_records)
        return;
    /* Mappings and forks may be among what was lost. Once a drain is enough. */
    tracker->missed_records = true;
    map_for_each(entry, &tracker->processes) {
        struct process *process = entry->value;
        if (!process->exited_ns)
            tracker_read_again(tracker, process);
    }
}

uint64_t tracker_begin_drain(struct tracker *tracker)
{
    /* Read first, so that every request until then is among the agents' records. */
    tracker->drain_ns = monotonic_ns();
    tracker->drain++;
    tracker->missed_records = false;
    array_for_each(process, &tracker->attended) {
        process_jvm_start_reader(*process);
        tracker->lost_agent_records += process_agent_drain(*process, tracker->drain_ns);
    }
    return tracker->drain_ns;
}

void tracker_end_drain(struct tracker *tracker, bool is_last)
{
    tracker_apply_requests(tracker, tracker->drain_ns);
    uint64_t now_ns = monotonic_ns();
    array_for_each(process, &tracker->attended) {
        process_jvm_name_threads(*process, now_ns, is_last || (*process)->agent.wants_exit);
        process_agent_allow_exit(*process);
    }
}

bool tracker_is_urgent(const struct tracker *tracker, uint64_t now_ns)
{
    array_for_each(process, &tracker->attended)
        if ((*process)->jvm.reader && hotspot_is_unloading((*process)->jvm.reader, now_ns))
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

bool tracker_has_ended(const struct tracker *tracker, pid_t pid)
{
    const struct process *process = map_get(&tracker->processes, pid);
    return !process || process->exited_ns ||
           (pid == tracker->commons.held_at_exit && process->agent.wants_exit);
}

void tracker_release_agents(struct tracker *tracker)
{
    array_for_each(process, &tracker->attended)
        if ((*process)->subject.pid != tracker->commons.held_at_exit)
            process_agent_deinit(*process);
}
