#include "collector/process/tracker_state.h"

#include "collector/process/process_agent.h"
#include "collector/process/process_jvm.h"
#include "collector/procfs.h"
#include "collector/record/frame_namer.h"
#include "common/cleanup.h"
#include "common/clock.h"

#define CALM_AFTER_NS NS_PER_S
#define CALM_AFTER_UNLOADING_NS (10 * NS_PER_S)
/* In a longer one, a late last round has too small a share of the samples to matter. */
#define SHORT_RUN_NS (60 * NS_PER_S)

struct tracker *tracker_create(const struct tracker_options *options)
{
    struct tracker *tracker = NEW(struct tracker);
    tracker->options = *options;
    tracker->created_ns = monotonic_ns();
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
struct process *tracker_find_process(struct tracker *tracker, pid_t pid, uint64_t time_ns)
{
    struct process *process = map_get(&tracker->processes, pid);
    const struct tracker_options *options = &tracker->options;
    if (process || pid <= 0 ||
        !(options->takes_all || (options->follows_children && !options->sees_others)))
        return process;
    return add_running(tracker, pid, time_ns, options->takes_all);
}

static bool adopt_if_child(struct tracker *tracker, pid_t pid)
{
    struct process_stat stat;
    if (map_get(&tracker->processes, pid) || !procfs_read_stat(pid, &stat) ||
        process_stat_is_over(&stat))
        return false;
    const struct process *parent = map_get(&tracker->processes, stat.parent);
    uint64_t now_ns = monotonic_ns(), age_ns = process_stat_age_ns(&stat);
    if (!parent || parent->exited_ns || age_ns > now_ns - tracker->created_ns)
        return false;
    account_add(&tracker->account, pid, stat.parent, false);
    add_running(tracker, pid, now_ns - age_ns, false);
    return true;
}

void tracker_find_lost_children(struct tracker *tracker)
{
    const struct tracker_options *options = &tracker->options;
    CLEANUP(pid_list_deinit) struct pid_list all = {0};
    if (!tracker->missed_forks || !options->sees_others || !options->follows_children ||
        options->takes_all || !procfs_list_processes(&all))
        return;
    /* A grandchild may come before its parent, and then waits for the next time. */
    tracker->missed_forks = false;
    array_for_each(pid, &all.pids)
        tracker->missed_forks |= adopt_if_child(tracker, *pid);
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

void tracker_on_unreported_threads(struct tracker *tracker, pid_t pid)
{
    struct process *process = map_get(&tracker->processes, pid);
    if (process && !process->exited_ns)
        tracker_read_again(tracker, process);
}

void tracker_add_launched(struct tracker *tracker, pid_t pid, const char *agent_absence)
{
    struct process *process = add_process(tracker, pid, monotonic_ns());
    process->agent.absence = agent_absence ? string_copy(agent_absence) : NULL;
    process->awaits_exec = tracker->options.sees_others;
    account_add(&tracker->account, pid, 0, false);
}

void tracker_expect_whole_cpus(struct tracker *tracker)
{
    tracker->options.sees_others = true;
    map_for_each(process, &tracker->processes)
        map_for_each(thread, &((struct process *)process->value)->threads)
            map_deinit(&((struct thread *)thread->value)->sources);
}

void tracker_set_agent_absence(struct tracker *tracker, const char *reason)
{
    tracker->commons.agent_absence = reason;
}

void tracker_on_fork(struct tracker *tracker, uint64_t time_ns, pid_t parent_pid, pid_t parent_tid,
                     pid_t pid, pid_t tid)
{
    tracker->stirred_ns = time_ns;
    struct process *parent = tracker_find_process(tracker, parent_pid, time_ns), *process = parent;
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
    tracker->stirred_ns = time_ns;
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
    tracker->stirred_ns = time_ns;
    tracker_catch_up(tracker, time_ns);
    struct process *process = tracker_find_process(tracker, pid, time_ns);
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
    struct process *process = tracker_find_process(tracker, pid, time_ns);
    if (!process)
        return;
    /* A code cache grows all the time, and replaces nothing by that. */
    if (!process->jvm.reader || !hotspot_contains(process->jvm.reader, mapping->start))
        tracker->stirred_ns = time_ns;
    tracker_tell_followers(tracker, before_change, time_ns);
    process_map(process, mapping);
    notice_runtime(tracker, process);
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
        process_jvm_name_threads(*process, now_ns, is_last || (*process)->agent.wants_exit,
                                 tracker_calm_ns(tracker, now_ns) > 0);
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

/* Its memory goes with it, and so do the names that its last samples need. */
static bool has_jvm_that_may_vanish(const struct tracker *tracker)
{
    array_for_each(process, &tracker->attended)
        if ((*process)->jvm.reader && !(*process)->exited_ns && !process_agent_is_loaded(*process))
            return true;
    return false;
}

uint64_t tracker_calm_ns(const struct tracker *tracker, uint64_t now_ns)
{
    if (now_ns < tracker->created_ns + SHORT_RUN_NS && has_jvm_that_may_vanish(tracker))
        return 0;
    uint64_t calm_ns = now_ns - MIN(now_ns, tracker->stirred_ns);
    bool has_unloaded = tracker_is_urgent(tracker, now_ns - MIN(now_ns, CALM_AFTER_UNLOADING_NS));
    return calm_ns > CALM_AFTER_NS && !has_unloaded ? calm_ns : 0;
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
