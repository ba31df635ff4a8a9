#include "collector/software/software.h"

#include "collector/process/tracker_agents.h"
#include "collector/software/member.h"
#include "collector/software/reception.h"
#include "collector/software/trace_permission.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "result/vocabulary.h"

enum {
    LEAF_STACK_SIZE = 2048 /* an interpreted leaf has its method in its frame */
};

struct software {
    struct source source;
    const struct target *target;
    struct family family;
    struct reception *reception; /* or NULL */
    struct map members;
    struct map strangers; /* the other processes in the last listing */
    struct pace check_pace, search_pace;
    char *unsampled; /* the first process that neither sampler could take, and why */
    const char *described_samplers;
};

static void remove_member(struct software *software, struct member *member)
{
    map_remove(&software->members, member->pid);
    member_destroy(member);
}

static struct member *add_member(struct software *software, pid_t pid,
                                 const struct process_stat *stat)
{
    struct member *member = member_create(&software->family, pid, stat);
    map_put(&software->members, pid, member);
    return member;
}

/* The tracker takes only a child of a process that it knows. An orphan's parent has gone. */
static struct member *add_child(struct software *software, pid_t pid,
                                const struct process_stat *stat, uint64_t time_ns)
{
    const struct member *parent = map_get(&software->members, stat->parent);
    struct member *member = add_member(software, pid, stat);
    member->begun_ns = parent ? MAX(time_ns, parent->begun_ns) : time_ns;
    member_add_event(member, EVENT_FORK, 0, pid, NULL)->parent_pid =
        parent ? parent->pid : software->target->pid;
    return member;
}

static void welcome(struct software *software, pid_t pid, struct sample_link *link)
{
    struct process_stat stat = {.parent = link->inner_pid == pid ? link->inner_parent_pid : 0};
    bool is_alive = procfs_read_stat(pid, &stat);
    struct member *member = map_get(&software->members, pid);
    if (member && is_alive && member->start_ticks != stat.start_ticks) {
        member_end(member);
        remove_member(software, TAKE(member));
    }
    if (!member && !software->target->options->follow_children) {
        sample_link_destroy(link);
        return;
    }
    member_begin_preloaded_program(
        member ? member : add_child(software, pid, &stat, link->start_ns), link);
}

/* Finds the children that no agent announces. With `adopts` off, all that run now are strangers. */
static void search_children(struct software *software, bool adopts)
{
    CLEANUP(pid_list_deinit) struct pid_list all = {0};
    struct map strangers = {0};
    procfs_list_processes(&all);
    array_for_each(pid, &all.pids) {
        struct process_stat stat;
        if (map_get(&software->members, *pid))
            continue;
        if (adopts && !map_get(&software->strangers, *pid) && procfs_read_stat(*pid, &stat) &&
            stat.state != 'Z' && map_get(&software->members, stat.parent))
            member_begin_found_program(add_child(software, *pid, &stat, monotonic_ns()), &stat);
        else
            map_put(&strangers, *pid, software);
    }
    map_deinit(&software->strangers);
    software->strangers = strangers;
}

static void report_unsampled(struct software *software, pid_t pid, const struct error *why)
{
    AUTO_FREE char *name = file_read_text("/proc/%d/comm", pid);
    if (software->unsampled || !name)
        return;
    AUTO_FREE char *printable = text_printable(name);
    software->unsampled = string_format("process %d (%s) is not sampled: %s; %s", pid, printable,
                                        why->message, why->hint);
    const struct collection_observer *observer = software->target->observer;
    observer->warning(observer->context, software->unsampled);
    software->described_samplers = NULL;
}

/* A sample counts only if the process still runs the program that we know. */
static void take_harvest(struct software *software)
{
    struct tracer_harvest harvest = tracer_harvest(software->family.tracer);
    CLEANUP(map_deinit) struct map checked = {0};
    CLEANUP(pid_list_deinit) struct pid_list ended = {0};
    array_for_each(sample, &harvest.samples) {
        struct member *member = map_get(&software->members, (*sample)->pid);
        if (member && !map_put(&checked, member->pid, member) && !member_check(member))
            array_push(&ended.pids, member->pid);
        if (member)
            member_take_traced_sample(member, *sample);
        else
            free(*sample);
    }
    array_deinit(&harvest.samples);
    array_for_each(pid, &ended.pids)
        remove_member(software, map_get(&software->members, *pid));

    software->family.lost += harvest.lost;
    struct error why;
    const struct member *refused = map_get(&software->members, harvest.refused_pid);
    if (refused && member_depends_on_ptrace(refused) && !software->unsampled &&
        !trace_permission_explain(harvest.refused_pid, &why))
        report_unsampled(software, harvest.refused_pid, &why);
}

static void check_members(struct software *software)
{
    ARRAY(struct member *) ended = {0};
    map_for_each(entry, &software->members)
        if (!member_check(entry->value))
            array_push(&ended, entry->value);
    array_for_each(member, &ended)
        remove_member(software, *member);
    array_deinit(&ended);
}

static const char *samplers_used(const struct family *family)
{
    static const char *const names[] = {"", "signals", "ptrace", "signals and ptrace"};
    return names[family->used_signals + 2 * family->used_ptrace];
}

static void describe(const struct source *source, struct recorder *recorder)
{
    const struct software *software = (const struct software *)source;
    const char *samplers = samplers_used(&software->family);
    if (samplers[0])
        recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_SAMPLERS, samplers);
    if (software->unsampled)
        recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_UNSAMPLED, software->unsampled);
}

static void gather(struct software *software, bool is_last)
{
    struct family *family = &software->family;
    pid_t pid;
    for (struct sample_link *link;
         software->reception && (link = reception_next(software->reception, &pid));)
        welcome(software, pid, link);
    if (family->tracer)
        take_harvest(software);
    if (pace_is_due(&software->check_pace, family->now_ns)) {
        pace_begin(&software->check_pace);
        check_members(software);
        pace_end(&software->check_pace, family->now_ns);
    }
    if (software->target->options->follow_children &&
        pace_is_due(&software->search_pace, family->now_ns)) {
        pace_begin(&software->search_pace);
        search_children(software, true);
        pace_end(&software->search_pace, family->now_ns);
    }
    map_for_each(entry, &software->members) {
        struct member *member = entry->value;
        member_drain(member, is_last);
        if (!family->tracer && member_depends_on_ptrace(member))
            report_unsampled(software, member->pid, &family->tracer_failure);
    }
}

static void drain(struct source *source, struct tracker *tracker, uint64_t now_ns, bool is_last)
{
    struct software *software = (struct software *)source;
    struct family *family = &software->family;
    const struct collection_options *options = software->target->options;
    family->now_ns = now_ns;
    gather(software, is_last);
    event_queue_report(&family->queue, tracker, now_ns,
                       options->has_cpu_mask ? &options->cpu_mask : NULL);
    map_for_each(entry, &software->members)
        member_end_drain(entry->value);
    family->previous_ns = now_ns;
    if (family->lost)
        tracker_on_loss(tracker, now_ns, COUNT_LOST_BACKLOG, family->lost);
    family->lost = 0;
    if (software->described_samplers != samplers_used(family))
        describe(source, tracker_recorder(tracker));
    software->described_samplers = samplers_used(family);
}

static void stop(struct source *source)
{
    struct software *software = (struct software *)source;
    if (software->family.tracer)
        tracer_stop(software->family.tracer);
}

static void destroy(struct source *source)
{
    struct software *software = (struct software *)source;
    if (software->reception)
        reception_destroy(software->reception);
    map_for_each(entry, &software->members)
        member_destroy(entry->value);
    map_deinit(&software->members);
    map_deinit(&software->strangers);
    if (software->family.tracer)
        tracer_destroy(software->family.tracer);
    event_queue_deinit(&software->family.queue);
    free(software->unsampled);
    free(software);
}

static bool add_process(struct source *source, pid_t pid, struct error *error)
{
    struct software *software = (struct software *)source;
    struct process_stat stat;
    if (map_get(&software->members, pid))
        return true;
    if (!procfs_read_stat(pid, &stat))
        return error_set(error, "process %d has ended", pid);
    bool has_agent =
        software->target->options->agent_token || tracker_jvm_agent(software->family.tracker, pid);
    if (!has_agent && !trace_permission_check(pid, error))
        return error_prefix(error, "process %d has no agent that could sample it", pid);
    member_list_threads(add_member(software, pid, &stat));
    return true;
}

static bool add_launched(struct software *software, struct target *target, struct error *error)
{
    const struct collection_options *options = target->options;
    struct error why_not = {.message = "java-agent=off loads nothing into it"};
    struct preload agent = {AGENT_LIBRARY, options->agent_path, SAMPLE_VARIABLE};
    if (options->agent_policy != AGENT_OFF)
        software->reception =
            reception_create(&target->child, &agent, tracker_agent_token(target->tracker),
                             &software->family.plan, &why_not);
    software->family.preloads = software->reception;
    software->family.child_pid = target->pid;
    if (!software->reception && !trace_permission_check(target->pid, error))
        return error_prefix(error, "the target cannot be sampled by signals (%s)", why_not.message);
    /* With no program of its own, the first look finds it running a new one. */
    struct process_stat stat = {0};
    procfs_read_stat(target->pid, &stat);
    stat.code_address = 0;
    add_member(software, target->pid, &stat)->deadline_ns = UINT64_MAX;
    return true;
}

void software_source_expect_samples(struct source *source, pid_t pid)
{
    struct member *member = map_get(&((struct software *)source)->members, pid);
    if (member)
        member->has_other_samples = true;
}

struct source *software_source_create(struct target *target, struct error *error)
{
    static const struct source_type type = {.drain = drain,
                                            .destroy = destroy,
                                            .add_process = add_process,
                                            .stop = stop,
                                            .describe = describe};
    const struct collection_options *options = target->options;
    struct software *software = NEW(struct software);
    software->source.type = &type;
    software->target = target;
    software->family =
        (struct family){.plan = {options->period_ns,
                                 options->collect_stacks ? SAMPLE_MAX_STACK_SIZE : LEAF_STACK_SIZE},
                        .tracker = target->tracker,
                        .previous_ns = monotonic_ns()};
    if (target_is_launched(target)
            ? !add_launched(software, target, error)
            : target->pid && !add_process(&software->source, target->pid, error)) {
        destroy(&software->source);
        return NULL;
    }
    search_children(software, false);
    return &software->source;
}
