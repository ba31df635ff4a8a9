#include "collector/attach/jvm_state.h"

#include <fcntl.h>
#include <signal.h>

#include "collector/attach/identity.h"
#include "collector/attach/signal_owner.h"
#include "collector/hotspot/hotspot.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "native/rooted_file.h"

#define UNNAMED_START_NS (5 * NS_PER_S)
#define LONGEST_START_NS (60 * NS_PER_S)

enum {
    MAX_COUNTERS_SIZE = 2 << 20,
    MAX_SOCKET_LIST_SIZE = 64 << 20,
};

/* The JVM's own threads, as the kernel knows them. */
struct known_threads {
    bool vm, periodic_task, notification, listener;
};

static struct known_threads find_known_threads(pid_t pid)
{
    struct known_threads found = {0};
    CLEANUP(pid_list_deinit) struct pid_list threads = {0};
    procfs_list_threads(pid, &threads);
    array_for_each(tid, &threads.pids) {
        AUTO_FREE char *name = file_read_text("/proc/%d/task/%d/comm", pid, *tid);
        if (!name)
            continue;
        found.vm |= text_equals(name, "VM Thread");
        found.periodic_task |= text_equals(name, "VM Periodic Tas");
        found.notification |= text_equals(name, "Notification Th");
        found.listener |= text_equals(name, "Attach Listener");
    }
    return found;
}

/*
 * From JDK 9 on, a JVM answers attach requests well before JVMTI is live, and catches SIGQUIT
 * earlier still. So look for a thread that it starts last. Early updates of JDK 8 name no threads.
 */
static bool has_started(const struct jvm_state *state, const struct known_threads *threads)
{
    if (!threads->vm)
        return state->version <= 8 && state->age_ns > UNNAMED_START_NS;
    if (state->version < 14)
        return threads->periodic_task;
    return threads->notification || (threads->periodic_task && state->age_ns > LONGEST_START_NS);
}

static bool holds_socket(pid_t pid, const char *inode)
{
    AUTO_FREE char *wanted = string_format("socket:[%s]", inode);
    return procfs_find_descriptor(pid, text_equals, wanted) >= 0;
}

/* The kernel remembers the name that a socket was bound to, even if the file is gone. */
static bool has_listening_socket(pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d/net/unix", pid);
    AUTO_FREE char *ending = string_format(" /tmp/.java_pid%d.tmp", procfs_inner_id(pid));
    CLEANUP(buffer_deinit) struct buffer sockets = {0};
    struct error ignored;
    file_read(path, MAX_SOCKET_LIST_SIZE, &sockets, &ignored);
    char *rest = buffer_text(&sockets);
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (!text_ends_with(line, ending))
            continue;
        *strrchr(line, ' ') = '\0';
        const char *inode = strrchr(line, ' ');
        if (inode && holds_socket(pid, inode + 1))
            return true;
    }
    return false;
}

static unsigned feature_version(const struct process *process)
{
    if (process->jvm.reader)
        return hotspot_feature_version(process->jvm.reader);
    AUTO_FREE char *release = NULL;
    identity_jvm(process->subject.pid, &release);
    return release ? strtoul(release + (text_starts_with(release, "1.") ? 2 : 0), NULL, 10) : 0;
}

void jvm_state_read(struct jvm_state *state, struct process *process)
{
    pid_t pid = process->subject.pid;
    *state = (struct jvm_state){.process = process};
    struct process_stat stat;
    state->has_ended = !procfs_read_stat(pid, &stat) || stat.state == 'Z';
    if (state->has_ended)
        return;
    state->start_ticks = stat.start_ticks;
    state->age_ns = process_stat_age_ns(&stat);
    state->is_stopped = stat.state == 'T' || stat.state == 't';
    if (!process->jvm.reader && !process->jvm.problem)
        return;
    target_memory_refresh(&process->memory);
    struct known_threads threads = find_known_threads(pid);
    state->version = feature_version(process);
    state->has_started = has_started(state, &threads);
    state->has_listener = threads.listener || (!threads.vm && has_listening_socket(pid));
}

static enum flag_state flag(const struct jvm_state *state, const char *name)
{
    struct hotspot *reader = state->process->jvm.reader;
    return reader ? hotspot_flag(reader, name, NULL) : FLAG_ABSENT;
}

bool jvm_accepts_agents(const struct jvm_state *state, struct error *error)
{
    if (state->version == 0)
        return error_set(error, "the JVM is not known to be HotSpot");
    if (flag(state, "DisableAttachMechanism") == FLAG_ON)
        return error_set(error, "the JVM runs with -XX:+DisableAttachMechanism");
    if (flag(state, "EnableDynamicAgentLoading") == FLAG_OFF)
        return error_set(error, "the JVM runs with -XX:-EnableDynamicAgentLoading");
    if (!state->is_stopped)
        return true;
    error_set(error, "the JVM was stopped");
    return error_hint(error, "let it go on with: kill -CONT %d", state->process->subject.pid);
}

bool jvm_warns_of_agents(const struct jvm_state *state)
{
    struct hotspot *reader = state->process->jvm.reader;
    return state->version >= 21 &&
           !(reader && hotspot_flag_is_from_command_line(reader, "EnableDynamicAgentLoading"));
}

static void note_counters(void *context, const struct mapping_event *mapping,
                          UNUSED bool executable)
{
    char **path = context;
    if (!*path && strstr(mapping->path, "/hsperfdata_"))
        *path = string_copy(mapping->path);
}

/* For a JVM whose memory we may not read. Its first capability is that it can be attached to. */
static enum flag_state attach_is_disabled_by_counters(pid_t pid)
{
    static const char name[] = "sun.rt.jvmCapabilities";
    AUTO_FREE char *path = NULL;
    procfs_read_mappings(pid, note_counters, &path);
    AUTO_CLOSE int root_fd = procfs_open_root(pid);
    AUTO_CLOSE int fd = path && root_fd >= 0 ? rooted_file_open(root_fd, path) : -1;
    AUTO_FREE char *counters = alloc_zeroed(MAX_COUNTERS_SIZE + 1, 1);
    ssize_t size = fd < 0 ? 0 : read(fd, counters, MAX_COUNTERS_SIZE);
    const char *entry = size > 0 ? memmem(counters, size, name, sizeof(name)) : NULL;
    if (!entry)
        return FLAG_ABSENT;
    /* A string needs no alignment, so it follows its name at once. */
    return entry[sizeof(name)] == '1' ? FLAG_OFF : FLAG_ON;
}

static bool has_sigquit(pid_t pid, const char *signal_set)
{
    AUTO_FREE char *bits = procfs_status_field(pid, signal_set);
    return bits && (strtoull(bits, NULL, 16) >> (SIGQUIT - 1) & 1);
}

bool jvm_may_be_signalled(const struct jvm_state *state, struct error *error)
{
    pid_t pid = state->process->subject.pid;
    struct process_stat stat;
    if (!procfs_read_stat(pid, &stat) || stat.start_ticks != state->start_ticks)
        return error_set(error, "it has ended");
    if (state->has_listener)
        return error_set(error, "the JVM's attach socket in /tmp has been deleted");
    if (flag(state, "ReduceSignalUsage") == FLAG_ON)
        return error_set(error, "the JVM runs with -Xrs and has no attach socket");
    if (!has_sigquit(pid, "SigCgt"))
        return error_set(error, "the JVM no longer handles SIGQUIT, which attaching sends");

    enum flag_state disabled = flag(state, "DisableAttachMechanism");
    if (disabled == FLAG_ABSENT)
        disabled = attach_is_disabled_by_counters(pid);
    if (disabled == FLAG_ON)
        return error_set(error, "the JVM runs with -XX:+DisableAttachMechanism");

    const char *library = disabled == FLAG_OFF ? signal_owner_find_rival(state->process) : NULL;
    if (library)
        error_set(error, "%s may have taken over SIGQUIT, which attaching sends", library);
    else if (disabled == FLAG_ABSENT)
        error_set(error, "the JVM's flags cannot be read, to see whether it allows attaching");
    else
        return true;
    return error_hint(error,
                      "if you know it to be safe, run `jcmd %d VM.version` once, or start the JVM "
                      "with -XX:+StartAttachListener; prof then needs no signal",
                      pid);
}
