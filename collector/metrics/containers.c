#include "collector/metrics/containers.h"

#include <math.h>

#include "collector/container/cgroup.h"
#include "collector/container/container.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"

struct watched_container {
    struct container container;
    char *label;
    int cpu_folder, memory_folder;
};

void containers_look_at(struct containers *containers, struct metric_pass *pass, pid_t pid)
{
    const char *groups = pass_file(pass, "/proc/%d/cgroup", pid);
    struct watched_container found;
    if (!groups || !container_from_cgroups(groups, &found.container))
        return;
    array_for_each(known, &containers->all)
        if (text_equals(known->container.id, found.container.id))
            return;
    AUTO_CLOSE int cpu_folder = cgroup_open_container(pid, "cpuacct", found.container.id);
    if (cpu_folder < 0 || !(found.label = container_label(pid)))
        return;
    found.cpu_folder = take_fd(&cpu_folder);
    found.memory_folder = cgroup_open_container(pid, "memory", found.container.id);
    array_push(&containers->all, found);
}

static double read_number(int folder, const char *file, const char *label)
{
    AUTO_FREE char *text = cgroup_read(folder, file);
    return number_after(text, label);
}

static double cpu_seconds(int folder)
{
    double seconds = read_number(folder, "cpu.stat", "usage_usec") / US_PER_S;
    return isnan(seconds) ? read_number(folder, "cpuacct.usage", "") / NS_PER_S : seconds;
}

/* Without the page cache that could be dropped at once, as `docker stats` has it. */
static double memory_bytes(int folder)
{
    double bytes = read_number(folder, "memory.current", "");
    if (!isnan(bytes))
        return bytes - read_number(folder, "memory.stat", "\ninactive_file");
    return read_number(folder, "memory.usage_in_bytes", "") -
           read_number(folder, "memory.stat", "\ntotal_inactive_file");
}

static void release(struct watched_container *container)
{
    closep(&container->cpu_folder);
    closep(&container->memory_folder);
    free(container->label);
}

void containers_read(struct containers *containers, struct metric_pass *pass,
                     const struct system_metric *cpu, const struct system_metric *memory)
{
    size_t kept = 0;
    array_for_each(each, &containers->all) {
        double seconds = cpu_seconds(each->cpu_folder);
        if (isnan(seconds)) {
            release(each);
            continue;
        }
        pass_add(pass, cpu, each->label, 100 * pass_rate(pass, cpu, each->container.id, seconds));
        pass_add(pass, memory, each->label, memory_bytes(each->memory_folder));
        containers->all.items[kept++] = *each;
    }
    containers->all.count = kept;
}

void containers_deinit(struct containers *containers)
{
    array_for_each(each, &containers->all)
        release(each);
    array_deinit(&containers->all);
}
