#include "collector/software/member.h"

#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"

#define NAME_PERIOD_NS (100 * NS_PER_MS)

void member_threads_deinit(struct member *member)
{
    if (member->sampler == SAMPLER_PTRACE && member->family->tracer)
        map_for_each(entry, &member->threads.by_tid)
            tracer_remove_thread(member->family->tracer, (pid_t)entry->key);
    map_deinit_values(&member->threads.by_tid);
    map_deinit(&member->threads.by_inner_tid);
    member->threads = (struct member_threads){0};
}

struct member_thread *member_thread(struct member *member, pid_t tid, uint64_t time_ns)
{
    struct member_thread *thread = map_get(&member->threads.by_tid, tid);
    if (thread)
        return thread;
    struct event *birth = member_add_event(member, EVENT_FORK, time_ns, tid, NULL);
    birth->parent_pid = member->pid;
    thread = NEW(struct member_thread);
    *thread = (struct member_thread){tid, .begun_ns = birth->time_ns};
    map_put(&member->threads.by_tid, tid, thread);
    if (member->sampler == SAMPLER_PTRACE && member->family->tracer)
        tracer_add_thread(member->family->tracer, member->pid, tid, true);
    return thread;
}

static struct member_thread *know_as(struct member *member, pid_t tid, pid_t inner_tid,
                                     uint64_t time_ns)
{
    struct member_thread *thread = member_thread(member, tid, time_ns);
    map_remove(&member->threads.by_inner_tid, thread->inner_tid);
    thread->inner_tid = inner_tid;
    map_put(&member->threads.by_inner_tid, inner_tid, thread);
    return thread;
}

struct member_thread *member_inner_thread(struct member *member, pid_t inner_tid, uint64_t time_ns)
{
    if (member->link->inner_pid == member->pid)
        return member_thread(member, inner_tid, time_ns);
    struct member_thread *thread = map_get(&member->threads.by_inner_tid, inner_tid);
    if (thread)
        return thread;
    if (inner_tid == member->link->inner_pid)
        return know_as(member, member->pid, inner_tid, time_ns);

    CLEANUP(pid_list_deinit) struct pid_list tids = {0};
    procfs_list_threads(member->pid, &tids);
    array_for_each(tid, &tids.pids) {
        thread = map_get(&member->threads.by_tid, *tid);
        if (!(thread && thread->inner_tid) && procfs_inner_id(*tid) == inner_tid)
            return know_as(member, *tid, inner_tid, time_ns);
    }
    /* It has ended already, so it gets an id beyond all that the kernel gives. */
    enum {
        PID_LIMIT = 1 << 22
    };
    return know_as(member, PID_LIMIT + inner_tid % PID_LIMIT, inner_tid, time_ns);
}

void member_end_thread(struct member *member, struct member_thread *thread, uint64_t time_ns)
{
    member_add_event(member, EVENT_EXIT, MAX(time_ns, thread->begun_ns), thread->tid, NULL);
    if (member->sampler == SAMPLER_PTRACE && member->family->tracer)
        tracer_remove_thread(member->family->tracer, thread->tid);
    member->leader_has_ended |= thread->tid == member->pid;
    map_remove(&member->threads.by_inner_tid, thread->inner_tid);
    free(map_remove(&member->threads.by_tid, thread->tid));
}

void member_list_threads(struct member *member)
{
    struct member_threads *threads = &member->threads;
    CLEANUP(pid_list_deinit) struct pid_list tids = {0};
    if (!procfs_list_threads(member->pid, &tids))
        return;
    threads->listing++;
    /* Dated early, so that a new thread is there for the requests that it has made. */
    array_for_each(tid, &tids.pids)
        if (*tid != member->pid || !member->leader_has_ended)
            member_thread(member, *tid, member->family->previous_ns)->listing = threads->listing;

    tids.pids.count = 0;
    struct process_stat stat;
    map_for_each(entry, &threads->by_tid) {
        const struct member_thread *thread = entry->value;
        /* A listing can miss a thread while others end. */
        if (thread->listing != threads->listing &&
            !procfs_read_thread_stat(member->pid, thread->tid, &stat))
            array_push(&tids.pids, thread->tid);
    }
    array_for_each(tid, &tids.pids)
        member_end_thread(member, map_get(&threads->by_tid, *tid), monotonic_ns());
}

void member_name_thread(struct member *member, struct member_thread *thread, const char *name,
                        uint64_t time_ns)
{
    AUTO_FREE char *found = NULL;
    if (!name && time_ns >= thread->name_due_ns) {
        thread->name_due_ns = time_ns + NAME_PERIOD_NS;
        name = found = file_read_text("/proc/%d/task/%d/comm", member->pid, thread->tid);
    }
    if (!name || !name[0] || strncmp(name, thread->name, sizeof(thread->name) - 1) == 0)
        return;
    /* The first may be only what it inherited, which must not replace a name that Java gave. */
    member_add_event(member, EVENT_NAME, MAX(time_ns, thread->begun_ns), thread->tid, name)
        ->named_ns = thread->name[0] ? time_ns : thread->begun_ns;
    snprintf(thread->name, sizeof(thread->name), "%s", name);
}
