#include "collector/container/container_source.h"

#include "collector/container/cgroup.h"
#include "collector/container/members.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "result/vocabulary.h"

#define SCAN_PERIOD_NS (100 * NS_PER_MS)

struct container_source {
    struct source source;
    struct target *target;
    struct sources *sources;
    char *label;
    struct container_members members;
    struct pid_list newcomers;
    bool has_warned;
};

int container_source_open_cgroup(const struct target *target)
{
    const struct container *container = &target->options->container;
    if (!container->id[0] || container->is_apptainer || target->options->per_cpu)
        return -1;
    return cgroup_open_container(target->pid, "perf_event", container->id);
}

static bool add_process(const struct sources *sources, pid_t pid, struct error *error)
{
    array_for_each(source, &sources->all)
        if ((*source)->type->add_process && !(*source)->type->add_process(*source, pid, error))
            return false;
    return true;
}

static void adopt(struct container_source *container, pid_t pid)
{
    const struct target *target = container->target;
    struct process *process = tracker_add_attached(target->tracker, pid);
    struct error error = {0};
    struct process_stat stat;
    if (add_process(container->sources, pid, &error)) {
        /* From here on we are told of each change. */
        tracker_read_again(target->tracker, process);
    } else if (!container->has_warned && procfs_read_stat(pid, &stat) &&
               !process_stat_is_over(&stat)) {
        AUTO_FREE char *warning = string_format(
            "process %d of the container is not sampled, and others may not be: %s%s%s", pid,
            error.message, error.hint[0] ? "; " : "", error.hint);
        target->observer->warning(target->observer->context, warning);
        container->has_warned = true;
    }
}

/* The child of a process that is sampled is known by now, and sampled too. */
static void adopt_newcomers(struct container_source *container)
{
    array_for_each(pid, &container->newcomers.pids)
        if (tracker_has_ended(container->target->tracker, *pid))
            adopt(container, *pid);
    container->newcomers.pids.count = 0;
}

/* Newcomers wait for the next drain, which reports every fork from before the scan. */
static void drain(struct source *source, UNUSED struct tracker *tracker, uint64_t now_ns,
                  bool is_last)
{
    struct container_source *container = (struct container_source *)source;
    if (is_last)
        return;
    adopt_newcomers(container);
    if (now_ns < container->members.scanned_ns + SCAN_PERIOD_NS)
        return;
    container_members_scan(&container->members, now_ns, &container->newcomers);
    container->target->container_is_empty = container->members.is_empty;
}

static void destroy(struct source *source)
{
    struct container_source *container = (struct container_source *)source;
    container_members_deinit(&container->members);
    pid_list_deinit(&container->newcomers);
    free(container->label);
    free(container);
}

static void describe(const struct source *source, struct recorder *recorder)
{
    const char *label = ((const struct container_source *)source)->label;
    if (label)
        recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_TARGET_CONTAINER, label);
}

struct source *container_source_create(struct target *target, struct sources *sources)
{
    static const struct source_type type = {drain, destroy, .describe = describe};
    struct container_source *container = NEW(struct container_source);
    *container = (struct container_source){{&type},
                                           target,
                                           sources,
                                           container_label(target->pid),
                                           .members.container = target->options->container};
    container_members_scan(&container->members, monotonic_ns(), &container->newcomers);
    adopt_newcomers(container);
    return &container->source;
}
