#include "collector/container/members.h"

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"

#define FIRST_SCAN_AGE_NS NS_PER_S

/* A process can enter the container after its birth, so it is asked again, ever more seldom. */
struct seen_process {
    uint64_t first_seen_ns;
    uint64_t next_look_ns;
    bool is_member;
};

void container_members_deinit(struct container_members *members)
{
    map_deinit_values(&members->processes);
}

static bool is_in(pid_t pid, const struct container *wanted)
{
    struct container container;
    return pid != getpid() && container_of(pid, &container) &&
           text_equals(container.id, wanted->id);
}

static bool is_running(pid_t pid)
{
    struct process_stat stat;
    return procfs_read_stat(pid, &stat) && !process_stat_is_over(&stat);
}

void container_members_scan(struct container_members *members, uint64_t now_ns,
                            struct pid_list *newcomers)
{
    CLEANUP(pid_list_deinit) struct pid_list all = {0};
    if (!procfs_list_processes(&all))
        return;
    struct map present = {0};
    members->is_empty = true;
    array_for_each(pid, &all.pids) {
        struct seen_process *seen = map_remove(&members->processes, *pid);
        if (!seen) {
            seen = NEW(struct seen_process);
            seen->first_seen_ns = now_ns - (members->scanned_ns ? 0 : FIRST_SCAN_AGE_NS);
        }
        free(map_put(&present, *pid, seen));
        if (!seen->is_member && now_ns >= seen->next_look_ns) {
            seen->next_look_ns = now_ns + (now_ns - seen->first_seen_ns);
            if ((seen->is_member = is_in(*pid, &members->container)))
                array_push(&newcomers->pids, *pid);
        }
        if (members->is_empty && seen->is_member)
            members->is_empty = !is_running(*pid);
    }
    map_deinit_values(&members->processes);
    members->processes = present;
    members->scanned_ns = now_ns;
}
