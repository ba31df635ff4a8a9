/* Follows a process from program to program, and chooses the sampler for each. */
#include "collector/software/member.h"

#include "collector/agent_memory.h"
#include "collector/process/tracker_agents.h"
#include "common/cleanup.h"
#include "common/file.h"

/* For the dynamic loader to get as far as a preloaded agent: whichever is over first. */
#define PRELOAD_WAIT_NS (500 * NS_PER_MS)
#define PRELOAD_CPU_NS (40 * NS_PER_MS)
#define SLOW_LOADER_NS (2 * NS_PER_S)
#define ORDER_WAIT_NS (5 * NS_PER_S)
/* So much user time without a signal means that the program has blocked or taken ours. */
#define MAX_QUIET_NS (250 * NS_PER_MS)

enum {
    MAX_QUIET_PERIODS = 25,
    MAX_MAPS_READINGS = 3,
};

struct member *member_create(struct family *family, pid_t pid, const struct process_stat *stat)
{
    struct member *member = NEW(struct member);
    *member = (struct member){family, pid, stat->start_ticks, .code_address = stat->code_address,
                              .stack_address = stat->stack_address};
    return member;
}

static void drop_link(struct member *member)
{
    member_take_records(member);
    if (member->link)
        sample_link_destroy(TAKE(member->link));
}

void member_destroy(struct member *member)
{
    if (member->link)
        sample_link_destroy(member->link);
    member_threads_deinit(member);
    member_mappings_deinit(member);
    free(member);
}

struct event *member_add_event(struct member *member, enum event_kind kind, uint64_t time_ns,
                               pid_t tid, const char *text)
{
    size_t size = text ? strlen(text) + 1 : 0;
    struct event *event =
        event_create(kind, MAX(time_ns, member->begun_ns), member->pid, tid, size);
    if (text)
        memcpy(event->data, text, size);
    event_queue_add(&member->family->queue, event);
    return event;
}

static void begin_program(struct member *member, const char *name, uint64_t time_ns)
{
    drop_link(member);
    map_for_each(entry, &member->threads.by_tid)
        time_ns = MAX(time_ns, ((struct member_thread *)entry->value)->begun_ns);
    member_threads_deinit(member);
    member_mappings_deinit(member);
    *member = (struct member){member->family, member->pid, member->start_ticks,
                              .begun_ns = MAX(time_ns, member->begun_ns)};
    member_add_event(member, EVENT_EXEC, 0, member->pid, name);
    member_thread(member, member->pid, 0);
}

void member_begin_found_program(struct member *member, const struct process_stat *stat)
{
    AUTO_FREE char *name = file_read_text("/proc/%d/comm", member->pid);
    begin_program(member, name ? name : "", monotonic_ns());
    member->code_address = stat->code_address;
    member->stack_address = stat->stack_address;
    member->found_cpu_ns = stat->user_ns + stat->kernel_ns;
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    member->may_preload = member->family->preloads && (!member_read_mappings(member, &maps) ||
                                                       strstr(buffer_text(&maps), "/ld-"));
    if (member->may_preload)
        member->deadline_ns = member->begun_ns + PRELOAD_WAIT_NS;
}

static void use_signals(struct member *member, struct sample_link *link)
{
    member->link = link;
    member->sampler = SAMPLER_SIGNALS;
    member->was_ordered = member->has_new_samples = member->family->used_signals = true;
}

void member_begin_preloaded_program(struct member *member, struct sample_link *link)
{
    begin_program(member, link->name, link->start_ns);
    member->is_preloaded = true;
    use_signals(member, link);
}

static void use_ptrace(struct member *member)
{
    struct family *family = member->family;
    drop_link(member);
    member_list_threads(member);
    member->sampler = SAMPLER_PTRACE;
    member->is_preloaded = false;
    /* It can no longer tell us when it opens a channel. */
    member->mappings.pace.due_ns = 0;
    map_deinit(&member->mappings.known);
    if (!family->tracer && !family->tracer_failure.message[0])
        family->tracer = tracer_create(&family->plan, family->child_pid, &family->tracer_failure);
    if (family->tracer)
        map_for_each(entry, &member->threads.by_tid)
            tracer_add_thread(family->tracer, member->pid, (pid_t)entry->key, false);
}

static void order_signals(struct member *member, struct agent_link *agent)
{
    if (member->sampler == SAMPLER_PTRACE && member->family->tracer)
        map_for_each(entry, &member->threads.by_tid)
            tracer_remove_thread(member->family->tracer, (pid_t)entry->key);
    agent_link_order_sampling(agent, &member->family->plan);
    member->sampler = SAMPLER_ORDERED;
    member->was_ordered = true;
    member->deadline_ns = member->family->now_ns + ORDER_WAIT_NS;
}

static void hear_answer(struct member *member, const struct agent_link *agent)
{
    enum agent_sampling answer = agent ? agent_link_sampling(agent) : AGENT_SAMPLING_REFUSED;
    if (answer == AGENT_SAMPLING_ORDERED && member->family->now_ns < member->deadline_ns)
        return;
    AUTO_CLOSE int fd = agent_memory_open(member->pid, SAMPLE_MEMORY_PREFIX,
                                          tracker_agent_token(member->family->tracker),
                                          sizeof(struct sample_memory));
    struct sample_link *link = sample_link_create(fd);
    member->is_confirmed = true;
    if (link)
        use_signals(member, link);
    else
        use_ptrace(member);
}

static void choose_sampler(struct member *member)
{
    /* Until an exec has been reported, the tracker's agent is that of the program before. */
    struct agent_link *agent = member->begun_ns > member->family->previous_ns
                                   ? NULL
                                   : tracker_jvm_agent(member->family->tracker, member->pid);
    if (agent && !member->was_ordered)
        order_signals(member, agent);
    else if (member->sampler == SAMPLER_ORDERED)
        hear_answer(member, agent);
    else if (member->sampler == SAMPLER_UNDECIDED && monotonic_ns() >= member->deadline_ns)
        use_ptrace(member);
}

/*
 * A list from /proc holds for the samples before it, unless the agent has sent one in between: a
 * library may then have gone. False if the list is of a later program, or the agent has stopped.
 */
static bool take_records_and_mappings(struct member *member)
{
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    for (int i = 0; i < MAX_MAPS_READINGS; i++) {
        bool is_read = member_read_mappings(member, &maps);
        member->mappings.was_sent = false;
        member_take_records(member);
        if (!is_read || !member->mappings.was_sent)
            return !is_read || member_report_mappings(member, buffer_text(&maps), member->link);
    }
    member->mappings.pace.due_ns = 0;
    return true;
}

bool member_depends_on_ptrace(const struct member *member)
{
    return member->sampler == SAMPLER_PTRACE &&
           (!member->may_preload || member->family->now_ns > member->begun_ns + SLOW_LOADER_NS);
}

void member_end(struct member *member)
{
    drop_link(member);
    uint64_t end_ns = monotonic_ns();
    map_for_each(entry, &member->threads.by_tid)
        member_add_event(member, EVENT_EXIT, end_ns, (pid_t)entry->key, NULL);
}

static bool runs_same_program(struct member *member, const struct process_stat *stat)
{
    bool looks_same =
        stat->code_address == member->code_address && stat->stack_address == member->stack_address;
    /* In the middle of an exec, or without its first thread, it has no program to show. */
    if (!stat->code_address || (looks_same && (member->is_confirmed || !member->link)))
        return true;
    if (!member->link || !take_records_and_mappings(member))
        return false;
    member->is_confirmed = true;
    member->code_address = stat->code_address;
    member->stack_address = stat->stack_address;
    return true;
}

static bool has_gone_quiet(struct member *member, const struct process_stat *stat)
{
    if (member->has_new_samples || sample_link_has_records(member->link))
        member->quiet_user_ns = stat->user_ns;
    member->has_new_samples = false;
    return stat->user_ns > member->quiet_user_ns + MAX_QUIET_NS +
                               MAX_QUIET_PERIODS * member->family->plan.period_ns;
}

bool member_check(struct member *member)
{
    struct process_stat stat;
    if (!procfs_read_stat(member->pid, &stat) || stat.start_ticks != member->start_ticks ||
        process_stat_is_over(&stat)) {
        member_end(member);
        return false;
    }
    struct member_thread *leader = map_get(&member->threads.by_tid, member->pid);
    if (stat.state == 'Z' && leader && !member->link && member->threads.by_tid.count > 1)
        member_end_thread(member, leader, monotonic_ns());
    bool has_stopped = member->link && member->link->shared->has_stopped;
    if (!runs_same_program(member, &stat)) {
        member_begin_found_program(member, &stat);
        member->deadline_ns = has_stopped ? 0 : member->deadline_ns;
    } else if (member->link && (has_stopped || has_gone_quiet(member, &stat))) {
        use_ptrace(member);
    } else if (member->sampler == SAMPLER_UNDECIDED && member->code_address &&
               stat.user_ns + stat.kernel_ns >= member->found_cpu_ns + PRELOAD_CPU_NS) {
        member->deadline_ns = 0;
    }
    return true;
}

void member_drain(struct member *member, bool is_last)
{
    uint64_t now_ns = member->family->now_ns;
    if (!is_last)
        choose_sampler(member);
    if (!member->link && pace_is_due(&member->threads.pace, now_ns)) {
        pace_begin(&member->threads.pace);
        member_list_threads(member);
        pace_end(&member->threads.pace, now_ns);
    }
    /* Without an agent to say so, only its mappings show that it wants to make requests. */
    bool needs_mappings =
        member->link ? sample_link_has_records(member->link)
                     : member->sampler == SAMPLER_PTRACE &&
                           (member->sampled_tid || pace_is_due(&member->mappings.pace, now_ns));
    needs_mappings |= member->has_other_samples;
    member->has_other_samples = false;
    if (needs_mappings && member_mappings_are_stale(member))
        take_records_and_mappings(member);
    else if (needs_mappings)
        member_take_records(member);
    member->sampled_tid = 0;
}

void member_end_drain(struct member *member)
{
    const struct family *family = member->family;
    if (!member->link)
        return;
    member->link->shared->holds_exit = tracker_is_unaided_jvm(family->tracker, member->pid);
    member->link->shared->unwound_ns = family->now_ns;
}
