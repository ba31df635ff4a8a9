#include "collector/target.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/wait.h>

#include "collector/attach/agent_loader.h"
#include "collector/launch/java_command.h"
#include "collector/procfs.h"
#include "collector/record/platform.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"

#define CHECK_PERIOD_NS (100 * NS_PER_MS)
#define LOAD_POLL_NS NS_PER_MS
#define PATIENCE_NS (2 * NS_PER_S)

bool target_is_launched(const struct target *target)
{
    const struct collection_options *options = target->options;
    return options->target_kind != TARGET_ATTACH && options->command && options->command[0];
}

static bool fork_program(struct target *target, struct error *error)
{
    const struct collection_options *options = target->options;
    AUTO_FREE char *program = child_find_program(options->command[0], options->working_dir, error);
    CLEANUP(java_command_deinit) struct java_command java = {0};
    if (!program ||
        !java_command_init(&java, options, program, tracker_agent_token(target->tracker), error) ||
        !child_init(&target->child,
                    &(struct child_plan){program, java.arguments.items, options->working_dir,
                                         java.variables.items},
                    error))
        return false;
    jit_support_enable(tracker_jit_support(target->tracker), &target->child, program, options,
                       tracker_agent_token(target->tracker));
    target->pid = target->child.pid;
    target->command = command_text(options->command);
    target->working_dir = realpath(options->working_dir ? options->working_dir : ".", NULL);
    tracker_add_launched(target->tracker, target->pid, java.agent_absence);
    return true;
}

static bool refuse_access(pid_t pid, struct error *error)
{
    AUTO_FREE char *ids = procfs_status_field(pid, "Uid");
    uid_t uid = ids ? strtoul(ids, NULL, 10) : geteuid();
    const struct passwd *owner = getpwuid(uid);
    AUTO_FREE char *name = owner ? string_copy(owner->pw_name) : string_format("#%u", uid);
    if (uid == geteuid()) {
        error_set(error,
                  "no permission to attach to process %d: it is not dumpable, or has privileges "
                  "that prof lacks",
                  pid);
        return error_hint(error, "run prof as root (in a container, with --cap-add=SYS_PTRACE)");
    }
    error_set(error, "no permission to attach to process %d: it belongs to user %s", pid, name);
    return error_hint(
        error, geteuid() ? "run prof as that user, or as root with sudo"
                         : "prof needs CAP_SYS_PTRACE; in a container, add --cap-add=SYS_PTRACE");
}

static char *running_command(pid_t pid)
{
    enum {
        MAX_COMMAND_SIZE = 4 << 20
    };
    AUTO_FREE char *path = string_format("/proc/%d/cmdline", pid);
    CLEANUP(buffer_deinit) struct buffer words = {0};
    struct error ignored;
    file_read(path, MAX_COMMAND_SIZE, &words, &ignored);
    ARRAY(char *) arguments = {0};
    for (char *word = buffer_text(&words); word < (char *)words.data + words.size;
         word += strlen(word) + 1)
        array_push(&arguments, word);
    array_push(&arguments, NULL);
    char *text = command_text(arguments.items);
    array_deinit(&arguments);
    return text;
}

static bool find_running(struct target *target, struct error *error)
{
    pid_t pid = target->options->pid;
    AUTO_FREE char *group = procfs_status_field(pid, "Tgid");
    struct process_stat stat;
    if (!group || !procfs_read_stat(pid, &stat) || process_stat_is_over(&stat)) {
        error_usage(error, "there is no running process %d", pid);
        return error_hint(error, "`prof -list` shows the running JVMs, and -target-process NAME "
                                 "finds a process by name");
    }
    if (strtol(group, NULL, 10) != pid) {
        error_usage(error, "%d is a thread of process %s", pid, group);
        return error_hint(error, "use -target-pid %s, and report with -group-by thread", group);
    }
    AUTO_FREE char *maps_path = string_format("/proc/%d/maps", pid);
    AUTO_CLOSE int maps = open(maps_path, O_RDONLY | O_CLOEXEC);
    if (maps < 0 && (errno == EACCES || errno == EPERM))
        return refuse_access(pid, error);

    AUTO_FREE char *cwd_link = string_format("/proc/%d/cwd", pid);
    target->pid = pid;
    target->start_ticks = stat.start_ticks;
    target->command = running_command(pid);
    target->working_dir = realpath(cwd_link, NULL);
    return true;
}

bool target_init(struct target *target, struct error *error)
{
    const struct collection_options *options = target->options;
    if (options->agent_policy == AGENT_OFF)
        tracker_set_agent_absence(target->tracker, "java-agent=off");
    else if (options->target_kind == TARGET_SYSTEM)
        tracker_set_agent_absence(target->tracker, "the whole system was profiled");
    else if (options->container.id[0])
        tracker_set_agent_absence(target->tracker, "a whole container was profiled");
    if (target_is_launched(target))
        return fork_program(target, error);
    return options->target_kind != TARGET_ATTACH || find_running(target, error);
}

void target_deinit(struct target *target)
{
    free(target->command);
    free(target->working_dir);
}

struct load_wait {
    struct target *target;
    uint64_t read_ns;
    bool was_stopped;
};

static bool keep_waiting(void *context)
{
    struct load_wait *wait = context;
    struct target *target = wait->target;
    if (monotonic_ns() - wait->read_ns >= CHECK_PERIOD_NS / 4) {
        tracker_read_again(target->tracker, target->attached);
        wait->read_ns = monotonic_ns();
    }
    tracker_expect_agent(target->tracker, target->attached, NULL);
    tracker_begin_drain(target->tracker);
    wait->was_stopped |= signals_wait(target->signals, LOAD_POLL_NS) != 0;
    return !wait->was_stopped;
}

bool target_load_agent(struct target *target, struct error *error)
{
    const struct collection_options *options = target->options;
    if (options->target_kind != TARGET_ATTACH)
        return true;
    struct process *process = target->attached = tracker_add_attached(target->tracker, target->pid);
    if (options->agent_token || options->agent_policy == AGENT_OFF || options->container.id[0])
        return true;

    struct load_wait wait = {target, .read_ns = monotonic_ns()};
    struct agent_load_request request = {
        process, options->agent_policy, options->agent_path, keep_waiting, &wait, false};
    bool is_loaded = agent_load(&request, error);
    if (wait.was_stopped)
        return error_set(error, "interrupted before the collection began");
    if (is_loaded) {
        tracker_expect_agent(target->tracker, process, NULL);
        if (request.was_not_silent)
            target->observer->notice(
                target->observer->context,
                "the JVM prints a warning about the agent that prof has loaded");
        return true;
    }
    if (options->agent_policy == AGENT_ON) {
        error_prefix(error, "cannot load the agent into process %d", target->pid);
        return error->hint[0]
                   ? false
                   : error_hint(error,
                                "with -knob java-agent=auto, prof reads such a JVM from outside");
    }
    process->agent.absence = string_copy(error->message);
    process->agent.expected_until_ns = 0;
    return true;
}

bool target_start(struct target *target, struct error *error)
{
    if (target_is_launched(target))
        return child_release(&target->child, target->options->command[0], error);
    struct process *process = TAKE(target->attached);
    if (!process)
        return true;
    /* From here on the kernel tells us of each change. */
    tracker_read_again(target->tracker, process);
    tracker_restart_account(target->tracker);
    if (target->options->agent_token)
        tracker_expect_agent(target->tracker, process, target->options->agent_token);
    return true;
}

void target_abandon(struct target *target)
{
    if (target_is_launched(target) && target->child.gate >= 0)
        child_abandon(&target->child);
}

bool target_has_ended(struct target *target, uint64_t now_ns)
{
    if (target_is_launched(target))
        return child_has_ended(&target->child);
    if (!target->pid)
        return false;
    if (target->options->container.id[0])
        return target->container_is_empty;
    if (tracker_has_ended(target->tracker, target->pid))
        return true;
    /* The tracker misses the exit of a thread that ended while we attached. */
    if (now_ns - target->checked_ns < CHECK_PERIOD_NS)
        return false;
    target->checked_ns = now_ns;
    struct process_stat stat;
    return !procfs_read_stat(target->pid, &stat) || stat.start_ticks != target->start_ticks ||
           process_stat_is_over(&stat);
}

char *target_failure(const struct target *target)
{
    siginfo_t info = {0};
    if (!target_is_launched(target) ||
        waitid(P_PID, target->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || !info.si_status)
        return NULL;
    if (info.si_code == CLD_EXITED)
        return string_format("exited with status %d", info.si_status);
    return string_format("was killed by signal %d (%s)", info.si_status, strsignal(info.si_status));
}

bool target_await(struct target *target, uint64_t deadline_ns)
{
    for (uint64_t now_ns; !child_has_ended(&target->child);)
        if ((now_ns = monotonic_ns()) >= deadline_ns ||
            signals_wait(target->signals, MIN(deadline_ns - now_ns, NS_PER_S)))
            return false;
    return true;
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
    enum {
        MAX_GENERATIONS = 256
    };
    struct process_stat stat;
    for (int i = 0; i < MAX_GENERATIONS && pid > 1 && pid != ancestor; i++)
        pid = procfs_read_stat(pid, &stat) ? stat.parent : 0;
    return pid == ancestor;
}

/* Its descendants that a terminal's Ctrl-C would reach too: a daemon has left the process group. */
static void signal_family(const struct target *target, int number)
{
    CLEANUP(pid_list_deinit) struct pid_list all = {0};
    CLEANUP(pid_list_deinit) struct pid_list family = {0};
    struct process_stat own, other;
    if (procfs_read_stat(target->pid, &own) && procfs_list_processes(&all))
        array_for_each(pid, &all.pids)
            if (*pid != target->pid && procfs_read_stat(*pid, &other) && other.group == own.group &&
                descends_from(*pid, target->pid))
                array_push(&family.pids, *pid);
    /* First, so that a script does not go on to its next command. */
    kill(target->pid, number);
    array_for_each(pid, &family.pids)
        kill(*pid, number);
}

void target_end(struct target *target)
{
    const struct collection_observer *observer = target->observer;
    signal_family(target, SIGTERM);
    uint64_t asked_ns = monotonic_ns(), kill_ns = asked_ns + target->options->kill_after_ns;
    /* Only someone who has been told what it does is taken to mean a second Ctrl-C. */
    for (uint64_t tell_ns = MIN(asked_ns + PATIENCE_NS, kill_ns); monotonic_ns() < tell_ns;)
        if (target_await(target, tell_ns))
            return;
    if (monotonic_ns() < kill_ns)
        observer->notice(observer->context,
                         "the result is saved; waiting for the target to end (Ctrl-C kills it)");
    if (target_await(target, kill_ns))
        return;
    observer->warning(observer->context, "the target did not end on SIGTERM, so it is killed");
    signal_family(target, SIGKILL);
}
