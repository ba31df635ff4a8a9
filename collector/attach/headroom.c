#include "collector/attach/headroom.h"

#include <stdint.h>

#include "collector/container/cgroup.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/file.h"

enum {
    SPARE = 8,
    SPARE_BYTES = 128 << 20, /* a thread's stack, its malloc arena, and the agent's ring */
};

/* "max" and "unlimited" are no numbers. */
static uint64_t parse_limit(const char *text)
{
    char *end = NULL;
    uint64_t limit = text ? strtoull(text, &end, 10) : 0;
    return text && end != text ? limit : UINT64_MAX;
}

static uint64_t soft_limit(pid_t pid, const char *label)
{
    AUTO_FREE char *limits = file_read_text("/proc/%d/limits", pid);
    const char *row = limits ? strstr(limits, label) : NULL;
    return parse_limit(row ? row + strlen(label) : NULL);
}

static uint64_t count_descriptors(pid_t pid)
{
    AUTO_FREE char *dir = string_format("/proc/%d/fd", pid);
    CLEANUP(closedirp) DIR *entries = opendir(dir);
    uint64_t count = 0;
    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        count += entry->d_name[0] != '.';
    return count;
}

static uint64_t status_number(pid_t pid, const char *key)
{
    AUTO_FREE char *text = procfs_status_field(pid, key);
    return text ? strtoull(text, NULL, 10) : 0;
}

static uint64_t count_threads_of_user(uid_t real_uid)
{
    CLEANUP(pid_list_deinit) struct pid_list all = {0};
    procfs_list_processes(&all);
    uint64_t count = 0;
    array_for_each(pid, &all.pids)
        if (status_number(*pid, "Uid") == real_uid)
            count += status_number(*pid, "Threads");
    return count;
}

/* A limit holds for all the groups below it. */
static bool any_group_is_full(pid_t pid)
{
    CLEANUP(cgroup_deinit) struct cgroup group;
    for (bool found = cgroup_init(&group, pid, "pids"); found; found = cgroup_go_up(&group)) {
        AUTO_CLOSE int fd = cgroup_open(&group);
        AUTO_FREE char *limit = cgroup_read(fd, "pids.max");
        AUTO_FREE char *current = cgroup_read(fd, "pids.current");
        if (current && strtoull(current, NULL, 10) + SPARE > parse_limit(limit))
            return true;
    }
    return false;
}

bool headroom_check(pid_t pid, uid_t real_uid, struct error *error)
{
    if (count_descriptors(pid) + SPARE > soft_limit(pid, "Max open files"))
        return error_set(error, "the JVM is at its limit of open files (ulimit -n)");
    if (real_uid != 0 && count_threads_of_user(real_uid) + SPARE > soft_limit(pid, "Max processes"))
        return error_set(error, "the JVM's user is at their limit of threads (ulimit -u)");
    if (status_number(pid, "VmSize") * 1024 + SPARE_BYTES > soft_limit(pid, "Max address space"))
        return error_set(error, "the JVM is at its limit of address space (ulimit -v)");
    if (status_number(pid, "VmData") * 1024 + SPARE_BYTES > soft_limit(pid, "Max data size"))
        return error_set(error, "the JVM is at its limit of data (ulimit -d)");
    if (any_group_is_full(pid))
        return error_set(error, "the JVM's cgroup is at its limit of threads (pids.max)");
    return true;
}
