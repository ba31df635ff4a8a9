#include "collector/procfs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"

enum {
    MAX_MAPS_SIZE = 256 << 20
};

static uint64_t next_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);
    *text += **text != '\0';
    return number;
}

void procfs_parse_mappings(char *text, mapping_visitor *visit, void *context)
{
    for (char *line; (line = strsep(&text, "\n")) && *line;) {
        struct mapping_event mapping = {0};
        mapping.start = next_number(&line, 16);
        mapping.end = next_number(&line, 16);
        if (strlen(line) < sizeof("rwxp"))
            continue;
        bool executable = line[2] == 'x';
        line += sizeof("rwxp");
        mapping.file_offset = next_number(&line, 16);
        unsigned major = next_number(&line, 16);
        mapping.device = makedev(major, next_number(&line, 16));
        mapping.inode = next_number(&line, 10);
        mapping.path = line + strspn(line, " ");
        visit(context, &mapping, executable);
    }
}

bool procfs_read_mappings(pid_t pid, mapping_visitor *visit, void *context)
{
    AUTO_FREE char *path = string_format("/proc/%d/maps", pid);
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    struct error ignored;
    if (!file_read(path, MAX_MAPS_SIZE, &maps, &ignored))
        return false;
    procfs_parse_mappings(buffer_text(&maps), visit, context);
    return true;
}

/* Frees the text. */
static bool parse_stat(char *taken, struct process_stat *stat)
{
    /* Numbered as in proc(5). The name before them may hold anything. */
    enum {
        PARENT = 4,
        GROUP,
        USER = 14,
        KERNEL,
        CHILDREN_USER,
        CHILDREN_KERNEL,
        THREADS = 20,
        START = 22,
        CODE = 26,
        STACK = 28,
        CPU = 39,
        END
    };
    AUTO_FREE char *text = taken;
    char *next = text ? strrchr(text, ')') : NULL;
    if (!next || strlen(next) < sizeof(") S "))
        return false;
    char state = next[2];
    next += strlen(") S ");
    uint64_t field[END], tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
    for (int i = PARENT; i < END; i++)
        field[i] = next_number(&next, 10);
    *stat = (struct process_stat){
        .state = state,
        .parent = (pid_t)field[PARENT],
        .group = (pid_t)field[GROUP],
        .threads = field[THREADS],
        .start_ticks = field[START],
        .user_ns = field[USER] * tick_ns,
        .kernel_ns = field[KERNEL] * tick_ns,
        .children_user_ns = field[CHILDREN_USER] * tick_ns,
        .children_kernel_ns = field[CHILDREN_KERNEL] * tick_ns,
        .code_address = field[CODE],
        .stack_address = field[STACK],
        .cpu = field[CPU],
    };
    return true;
}

bool procfs_read_stat(pid_t pid, struct process_stat *stat)
{
    return parse_stat(file_read_text("/proc/%d/stat", pid), stat);
}

bool procfs_read_thread_stat(pid_t pid, pid_t tid, struct process_stat *stat)
{
    return parse_stat(file_read_text("/proc/%d/task/%d/stat", pid, tid), stat);
}

uint64_t process_stat_age_ns(const struct process_stat *stat)
{
    uint64_t start_ns = stat->start_ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
    return MAX(clock_ns(CLOCK_BOOTTIME), start_ns) - start_ns;
}

pid_t procfs_parent(pid_t pid)
{
    struct process_stat stat;
    return procfs_read_stat(pid, &stat) ? stat.parent : 0;
}

void pid_list_deinit(struct pid_list *list)
{
    array_deinit(&list->pids);
}

static bool list_numbered_entries(const char *dir, struct pid_list *list)
{
    CLEANUP(closedirp) DIR *entries = opendir(dir);
    list->pids.count = 0;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            array_push(&list->pids, pid);
    }
    return entries;
}

bool procfs_list_threads(pid_t pid, struct pid_list *list)
{
    AUTO_FREE char *dir = string_format("/proc/%d/task", pid);
    return list_numbered_entries(dir, list);
}

bool procfs_list_processes(struct pid_list *list)
{
    return list_numbered_entries("/proc", list);
}

static const char *find_field(const char *status, const char *key)
{
    AUTO_FREE char *label = string_format("\n%s:\t", key);
    const char *line = status ? strstr(status, label) : NULL;
    return line ? line + strlen(label) : NULL;
}

char *procfs_status_field(pid_t tid, const char *key)
{
    AUTO_FREE char *status = file_read_text("/proc/%d/status", tid);
    const char *value = find_field(status, key);
    return value ? string_format("%.*s", (int)strcspn(value, "\n"), value) : NULL;
}

uint64_t procfs_number_in_status(const char *status, const char *key)
{
    const char *value = find_field(status, key);
    return value ? strtoull(value, NULL, 10) : 0;
}

pid_t procfs_inner_id(pid_t tid)
{
    AUTO_FREE char *ids = procfs_status_field(tid, "NSpid");
    const char *last = ids ? strrchr(ids, '\t') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : tid;
}

int procfs_find_descriptor(pid_t pid, bool (*matches)(const char *link, const char *wanted),
                           const char *wanted)
{
    AUTO_FREE char *dir = string_format("/proc/%d/fd", pid);
    CLEANUP(closedirp) DIR *entries = opendir(dir);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        char link[PATH_MAX];
        ssize_t length = readlinkat(dirfd(entries), entry->d_name, link, sizeof(link) - 1);
        link[MAX(length, (ssize_t)0)] = '\0';
        if (length > 0 && matches(link, wanted))
            return (int)strtol(entry->d_name, NULL, 10);
    }
    return -1;
}

int procfs_open_root(pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d/root", pid);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

uint64_t procfs_mount_namespace(pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d/ns/mnt", pid);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

long procfs_setting(const char *name, long if_absent)
{
    AUTO_FREE char *text = file_read_text("/proc/sys/%s", name);
    return text ? strtol(text, NULL, 10) : if_absent;
}

long procfs_perf_paranoia(void)
{
    return procfs_setting("kernel/perf_event_paranoid", 2);
}
