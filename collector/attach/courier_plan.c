#include "collector/attach/courier_plan.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "collector/attach/headroom.h"
#include "collector/procfs.h"
#include "common/agent_wire.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/hash.h"
#include "common/text.h"
#include "native/rooted_file.h"

enum {
    MAX_AGENT_SIZE = 64 << 20
};

static bool read_ids(pid_t pid, const char *key, unsigned *real, unsigned *effective)
{
    AUTO_FREE char *text = procfs_status_field(pid, key);
    if (!text)
        return false;
    char *rest;
    *real = strtoul(text, &rest, 10);
    *effective = strtoul(rest, NULL, 10);
    return true;
}

static void read_groups(struct courier_plan *plan)
{
    AUTO_FREE char *text = procfs_status_field(plan->pid, "Groups");
    for (char *rest = text, *group; (group = strsep(&rest, " "));)
        if (group[0])
            array_push(&plan->groups, strtoul(group, NULL, 10));
}

static int open_link(pid_t pid, const char *name)
{
    AUTO_FREE char *path = string_format("/proc/%d/%s", pid, name);
    return open(path, O_PATH | O_CLOEXEC);
}

static bool are_same_file(int a, int b)
{
    struct stat first, second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static pid_t our_pid_as_seen_by(pid_t pid)
{
    AUTO_CLOSE int ours = open("/proc/self/ns/pid", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int theirs = open_link(pid, "ns/pid");
    return ours < 0 || are_same_file(ours, theirs) ? getpid() : 0;
}

struct library_search {
    const char *stem;
    bool is_mapped;
};

static void note_library(void *context, const struct mapping_event *mapping, UNUSED bool executable)
{
    struct library_search *search = context;
    search->is_mapped |= text_starts_with(path_base_name(mapping->path), search->stem);
}

/*
 * An agent that is built for an old glibc names libdl and libpthread. A JVM that runs without one
 * has its functions in libc, and its image may lack the file. So the copy names libc in its place.
 */
static void rename_needed_library(struct courier_plan *plan, const char *stem, const char *name)
{
    struct library_search search = {.stem = stem};
    char *needed = memmem(plan->agent.data, plan->agent.size, name, strlen(name) + 1);
    if (needed && procfs_read_mappings(plan->pid, note_library, &search) && !search.is_mapped)
        memcpy(needed, "libc.so.6", sizeof("libc.so.6"));
}

static bool find_agent(struct courier_plan *plan, const char *path, struct error *error)
{
    if (!path || !file_read(path, MAX_AGENT_SIZE, &plan->agent, error)) {
        error_set(error, AGENT_LIBRARY " is missing from prof's lib folder");
        return error_hint(error, "install prof again");
    }
    AUTO_CLOSE int ours = open(path, O_PATH | O_CLOEXEC);
    AUTO_CLOSE int theirs = rooted_file_open(plan->root_fd, path);
    plan->agent_path = path[0] == '/' && are_same_file(ours, theirs) ? path : NULL;
    return true;
}

static int find_held_copy(const struct courier_plan *plan)
{
    AUTO_FREE char *wanted = string_format("/%s (deleted)", plan->copy_name);
    return procfs_find_descriptor(plan->pid, text_ends_with, wanted);
}

bool courier_plan_init(struct courier_plan *plan, pid_t pid, const char *agent_path,
                       const char *token, struct error *error)
{
    *plan = (struct courier_plan){.pid = pid, .pidfd = -1, .tmp_fd = -1};
#ifdef SYS_pidfd_open
    plan->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
#endif
    plan->cwd_fd = open_link(pid, "cwd");
    plan->root_fd = procfs_open_root(pid);
    unsigned real_uid, real_gid;
    if (plan->cwd_fd < 0 || plan->root_fd < 0 || !read_ids(pid, "Uid", &real_uid, &plan->uid) ||
        !read_ids(pid, "Gid", &real_gid, &plan->gid))
        return error_system(error, "the JVM's files cannot be reached through /proc/%d/root", pid);
    read_groups(plan);
    if ((plan->tmp_fd = rooted_folder_open(plan->root_fd, "/tmp")) < 0)
        return error_set(error, "the JVM has no /tmp for its attach socket");
    if (!find_agent(plan, agent_path, error) || !headroom_check(pid, real_uid, error))
        return false;

    pid_t inner_pid = procfs_inner_id(pid);
    snprintf(plan->socket_name, sizeof(plan->socket_name), ".java_pid%d", inner_pid);
    snprintf(plan->trigger_name, sizeof(plan->trigger_name), ".attach_pid%d", inner_pid);
    /* The same name each time, by which the JVM's dlopen() knows the copy that it has already. */
    snprintf(plan->copy_name, sizeof(plan->copy_name), ".%u-%016" PRIx64 "-" AGENT_LIBRARY,
             plan->uid, hash_bytes(plan->agent.data, plan->agent.size) ^ inner_pid);
    /* Only now, since the JVM may load these between one attach and the next. */
    rename_needed_library(plan, "libdl", "libdl.so.2");
    rename_needed_library(plan, "libpthread", "libpthread.so.0");
    plan->held_copy = find_held_copy(plan);
    snprintf(plan->options, sizeof(plan->options),
             AGENT_OPTION_CHANNEL "=%s," AGENT_OPTION_COLLECTOR "=%d", token,
             our_pid_as_seen_by(pid));
    return true;
}

void courier_plan_deinit(struct courier_plan *plan)
{
    closep(&plan->pidfd);
    closep(&plan->root_fd);
    closep(&plan->tmp_fd);
    closep(&plan->cwd_fd);
    array_deinit(&plan->groups);
    buffer_deinit(&plan->agent);
}
