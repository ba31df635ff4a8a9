#include "collector/container/cgroup.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "collector/container/mounts.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "native/rooted_file.h"

bool cgroup_init(struct cgroup *group, pid_t pid, const char *controller)
{
    *group = (struct cgroup){.mount_fd = -1};
    AUTO_FREE char *lines = file_read_text("/proc/%d/cgroup", pid);
    /* A controller belongs to version 2 unless a hierarchy of version 1 has it. */
    struct file_system hierarchy = {.type = "cgroup2"};
    const char *path = NULL, *below;
    for (char *rest = lines, *line; !hierarchy.option && (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && comma_list_has(controllers, controller))
            hierarchy = (struct file_system){.type = "cgroup", .option = controller};
        if (line && (hierarchy.option || !controllers[0]))
            path = line;
    }
    if (!path || (group->mount_fd = mounts_open(pid, &hierarchy, path, &below)) < 0)
        return false;
    group->path = string_copy(text_equals(below, "/") ? "" : below);
    return true;
}

void cgroup_deinit(struct cgroup *group)
{
    closep(&group->mount_fd);
    free(group->path);
}

bool cgroup_go_up(struct cgroup *group)
{
    char *slash = strrchr(group->path, '/');
    if (slash)
        *slash = '\0';
    return slash;
}

int cgroup_open(const struct cgroup *group)
{
    AUTO_CLOSE int handle = rooted_folder_open(group->mount_fd, group->path[0] ? group->path : "/");
    return handle < 0 ? -1 : openat(handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int cgroup_open_container(pid_t pid, const char *controller, const char *container_id)
{
    CLEANUP(cgroup_deinit) struct cgroup group;
    char *id = cgroup_init(&group, pid, controller) ? strstr(group.path, container_id) : NULL;
    if (!id)
        return -1;
    *strchrnul(id, '/') = '\0';
    return cgroup_open(&group);
}

/* The folder may be in another's mount namespace, where anything can be mounted over it. */
char *cgroup_read(int folder_fd, const char *name)
{
    AUTO_CLOSE int fd = openat(folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    return file_read_text("/proc/self/fd/%d", fd);
}

/* No quota is "max 100000" in version 2, and -1 in version 1. */
static double read_quota(int folder_fd)
{
    AUTO_FREE char *both = cgroup_read(folder_fd, "cpu.max");
    AUTO_FREE char *quota = both ? NULL : cgroup_read(folder_fd, "cpu.cfs_quota_us");
    AUTO_FREE char *period = both ? NULL : cgroup_read(folder_fd, "cpu.cfs_period_us");
    if (!both && (!quota || !period))
        return 0;
    long long quota_us = strtoll(both ? both : quota, NULL, 10);
    long long period_us = strtoll(both ? strchrnul(both, ' ') : period, NULL, 10);
    return quota_us > 0 && period_us > 0 ? (double)quota_us / (double)period_us : 0;
}

void cpu_quota_init(struct cpu_quota *quota, struct cgroup *group)
{
    *quota = (struct cpu_quota){0};
    do {
        AUTO_CLOSE int fd = cgroup_open(group);
        double cpus = fd < 0 ? 0 : read_quota(fd);
        if (cpus > 0 && (quota->cpus == 0 || cpus < quota->cpus)) {
            cpu_quota_deinit(quota);
            *quota = (struct cpu_quota){cpus, .folder_fd = take_fd(&fd)};
        }
    } while (cgroup_go_up(group));
    cpu_quota_poll(quota);
}

void cpu_quota_deinit(struct cpu_quota *quota)
{
    if (quota->cpus > 0)
        closep(&quota->folder_fd);
}

static uint64_t advance(uint64_t *counted, uint64_t total)
{
    uint64_t added = total - MIN(total, *counted);
    *counted += added;
    return added;
}

struct throttling cpu_quota_poll(struct cpu_quota *quota)
{
    struct throttling added = {0}, *counted = &quota->counted;
    AUTO_FREE char *lines = quota->cpus > 0 ? cgroup_read(quota->folder_fd, "cpu.stat") : NULL;
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        const char *key = strsep(&line, " ");
        uint64_t total = line ? strtoull(line, NULL, 10) : 0;
        if (text_equals(key, "nr_periods"))
            added.periods = advance(&counted->periods, total);
        else if (text_equals(key, "nr_throttled"))
            added.throttled_periods = advance(&counted->throttled_periods, total);
        else if (text_equals(key, "throttled_time"))
            added.throttled_ns = advance(&counted->throttled_ns, total);
        else if (text_equals(key, "throttled_usec"))
            added.throttled_ns = advance(&counted->throttled_ns, total * NS_PER_US);
    }
    return added;
}
