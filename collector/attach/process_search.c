#include "collector/attach/process_search.h"

#include <limits.h>
#include <sys/stat.h>

#include "collector/attach/identity.h"
#include "collector/attach/java_main.h"
#include "collector/container/container.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"

enum {
    MAX_COMMAND_LINE = 8 << 20,
    MAX_MATCHES_SHOWN = 8,
    MAX_NAME_SHOWN = 60,
};

struct candidate {
    struct buffer command_line;
    char *executable; /* its path; where we may not see that, the command's first word */
    bool is_java_launcher;
    char *main_name; /* or NULL */
};

static void candidate_deinit(struct candidate *candidate)
{
    buffer_deinit(&candidate->command_line);
    free(candidate->executable);
    free(candidate->main_name);
}

/* False for a kernel thread and for a process that has ended: neither has a command line. */
static bool candidate_init(struct candidate *candidate, pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d/cmdline", pid);
    struct error ignored;
    if (pid == getpid() || !file_read(path, MAX_COMMAND_LINE, &candidate->command_line, &ignored) ||
        candidate->command_line.size == 0)
        return false;
    const char *first_word = buffer_text(&candidate->command_line);

    AUTO_FREE char *link = string_format("/proc/%d/exe", pid);
    char executable[PATH_MAX] = "";
    bool is_visible = readlink(link, executable, sizeof(executable) - 1) > 0;
    if (text_ends_with(executable, " (deleted)"))
        *strrchr(executable, ' ') = '\0';
    candidate->executable = string_copy(is_visible ? executable : first_word);
    candidate->is_java_launcher = text_equals(path_base_name(candidate->executable), "java");
    if (candidate->is_java_launcher)
        candidate->main_name = java_main_find(pid, &candidate->command_line);
    return true;
}

static const char *shown_name(const struct candidate *candidate)
{
    return candidate->main_name ? candidate->main_name : path_base_name(candidate->executable);
}

static bool is_called(const struct candidate *candidate, pid_t pid, const char *name)
{
    /* The kernel's name for it is that of a script, or of the link that it was started by. */
    AUTO_FREE char *kernel_name = file_read_text("/proc/%d/comm", pid);
    return text_equals(candidate->executable, name) ||
           text_equals(path_base_name(candidate->executable), name) ||
           text_equals(path_base_name((const char *)candidate->command_line.data), name) ||
           (kernel_name && text_equals(kernel_name, name)) ||
           (candidate->main_name && java_main_matches(candidate->main_name, name));
}

/* Until it calls exec, a child that a JVM starts looks like that JVM. */
static bool is_spawning_child(pid_t pid, const struct candidate *candidate)
{
    AUTO_FREE char *threads = procfs_status_field(pid, "Threads");
    struct process_stat stat;
    CLEANUP(candidate_deinit) struct candidate parent = {0};
    return candidate->is_java_launcher && threads && text_equals(threads, "1") &&
           procfs_read_stat(pid, &stat) && candidate_init(&parent, stat.parent) &&
           parent.command_line.size == candidate->command_line.size &&
           memcmp(parent.command_line.data, candidate->command_line.data,
                  parent.command_line.size) == 0;
}

static bool list_processes(struct pid_list *list, struct error *error)
{
    if (procfs_list_processes(list))
        return true;
    error_system(error, "list the processes in /proc");
    return error_hint(error, "prof needs /proc to be mounted");
}

bool process_search(const char *name, pid_t *pid, struct error *error)
{
    CLEANUP(pid_list_deinit) struct pid_list all = {0};
    if (!list_processes(&all, error))
        return false;
    CLEANUP(buffer_deinit) struct buffer shown = {0};
    size_t count = 0;
    array_for_each(next, &all.pids) {
        CLEANUP(candidate_deinit) struct candidate candidate = {0};
        if (!name[0] || !candidate_init(&candidate, *next) || !is_called(&candidate, *next, name) ||
            is_spawning_child(*next, &candidate))
            continue;
        *pid = *next;
        if (++count > MAX_MATCHES_SHOWN)
            continue;
        AUTO_FREE char *user = identity_user(*next);
        AUTO_FREE char *container = container_label(*next);
        buffer_printf(&shown, "%s%d (%.*s, %s%s%.*s)", count > 1 ? ", " : "", *next, MAX_NAME_SHOWN,
                      path_base_name(shown_name(&candidate)), user ? user : "gone",
                      container ? ", in " : "", MAX_NAME_SHOWN, container ? container : "");
    }
    if (count == 1)
        return true;
    if (count == 0) {
        error_usage(error, "no running process is called '%s'", name);
        return error_hint(error, "give an executable's name, or a JVM's main class or jar; "
                                 "`prof -list` shows the JVMs");
    }
    error_usage(error, "%zu processes are called '%s': %s%s", count, name, buffer_text(&shown),
                count > MAX_MATCHES_SHOWN ? ", ..." : "");
    return error_hint(error, "choose one with -target-pid PID");
}

static bool is_ours(pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d", pid);
    struct stat status;
    return geteuid() == 0 || (stat(path, &status) == 0 && status.st_uid == geteuid());
}

void process_visit_all(process_visitor *visit, void *context)
{
    CLEANUP(pid_list_deinit) struct pid_list all = {0};
    procfs_list_processes(&all);
    array_for_each(pid, &all.pids) {
        CLEANUP(candidate_deinit) struct candidate candidate = {0};
        if (is_ours(*pid) && candidate_init(&candidate, *pid))
            visit(context, *pid, path_base_name(shown_name(&candidate)));
    }
}

static char *make_printable(char *owned)
{
    AUTO_FREE char *text = owned;
    return text ? text_printable(text) : NULL;
}

bool process_list_jvms(struct jvm_list *list, struct error *error)
{
    CLEANUP(pid_list_deinit) struct pid_list all = {0};
    if (!list_processes(&all, error))
        return false;
    array_for_each(pid, &all.pids) {
        CLEANUP(candidate_deinit) struct candidate candidate = {0};
        if (!candidate_init(&candidate, *pid) || is_spawning_child(*pid, &candidate))
            continue;
        char *release = NULL;
        enum jvm_presence presence = identity_jvm(*pid, &release);
        if (presence == JVM_PRESENT || (presence == JVM_UNKNOWN && candidate.is_java_launcher))
            array_push(&list->jvms, (struct listed_jvm){
                                        .pid = *pid,
                                        .user = make_printable(identity_user(*pid)),
                                        .container = container_label(*pid),
                                        .release = make_printable(release),
                                        .main = text_printable(shown_name(&candidate)),
                                    });
    }
    return true;
}

void jvm_list_deinit(struct jvm_list *list)
{
    array_for_each(jvm, &list->jvms) {
        free(jvm->user);
        free(jvm->container);
        free(jvm->release);
        free(jvm->main);
    }
    array_deinit(&list->jvms);
}
