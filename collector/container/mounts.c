#include "collector/container/mounts.h"

#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "native/rooted_file.h"

enum {
    MAX_MOUNTS_SIZE = 16 << 20,
    MAX_GENERATIONS = 64,
};

/* The kernel writes white space and backslashes as three octal digits. */
static const char *unescape(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++) {
        if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return text;
}

void mount_table_parse(struct mount_table *table)
{
    enum {
        DEVICE = 2,
        ROOT,
        PLACE,
        FIELD_COUNT
    };
    char *rest = buffer_text(&table->text);
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *fields[FIELD_COUNT];
        for (int i = 0; i < FIELD_COUNT; i++)
            fields[i] = strsep(&line, " ");
        char *tail = line ? strstr(line, " - ") : NULL;
        if (!tail)
            continue;
        tail += strlen(" - ");
        const char *type = strsep(&tail, " ");
        strsep(&tail, " ");
        array_push(&table->entries,
                   (struct mount_entry){fields[DEVICE], unescape(fields[ROOT]),
                                        unescape(fields[PLACE]), type, tail ? tail : ""});
    }
}

void mount_table_read(struct mount_table *table, pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d/mountinfo", pid);
    struct error ignored;
    if (file_read(path, MAX_MOUNTS_SIZE, &table->text, &ignored))
        mount_table_parse(table);
}

void mount_table_deinit(struct mount_table *table)
{
    buffer_deinit(&table->text);
    array_deinit(&table->entries);
}

bool comma_list_has(const char *list, const char *word)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(word) && text_starts_with(list, word))
            return true;
    }
    return false;
}

static bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return text_starts_with(path, folder) && (path[length] == '/' || !path[length]);
}

const struct mount_entry *mount_table_find(const struct mount_table *table,
                                           const struct file_system *wanted, const char *path,
                                           const char **rest)
{
    const struct mount_entry *best = NULL;
    array_for_each(entry, &table->entries) {
        const char *root = text_equals(entry->root, "/") ? "" : entry->root;
        if ((wanted->device && !text_equals(entry->device, wanted->device)) ||
            (wanted->type && !text_equals(entry->type, wanted->type)) ||
            (wanted->option && !comma_list_has(entry->options, wanted->option)) ||
            !is_within(path, root))
            continue;
        /* The path of a cgroup outside our cgroup namespace starts by going up. */
        const char *below = path + strlen(root);
        if (!is_within(below, "/..") && (!best || below < *rest))
            best = entry, *rest = below;
    }
    return best;
}

static int open_as_seen_by(pid_t viewer, const struct file_system *wanted, const char *path,
                           const char **rest)
{
    CLEANUP(mount_table_deinit) struct mount_table table = {0};
    mount_table_read(&table, viewer);
    const struct mount_entry *entry = mount_table_find(&table, wanted, path, rest);
    AUTO_CLOSE int root_fd = entry ? procfs_open_root(viewer) : -1;
    return root_fd < 0 ? -1 : rooted_folder_open(root_fd, entry->place);
}

int mounts_open(pid_t pid, const struct file_system *wanted, const char *path, const char **rest)
{
    int fd = open_as_seen_by(getpid(), wanted, path, rest);
    uint64_t tried = procfs_mount_namespace(getpid());
    for (int i = 0; fd < 0 && i < MAX_GENERATIONS && (pid = procfs_parent(pid)) > 0; i++) {
        uint64_t mount_namespace = procfs_mount_namespace(pid);
        if (mount_namespace && mount_namespace != tried)
            fd = open_as_seen_by(pid, wanted, path, rest);
        tried = mount_namespace;
    }
    return fd;
}
