/* A process's mounts, as /proc/PID/mountinfo has them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/array.h"
#include "common/buffer.h"

struct mount_entry {
    const char *device; /* MAJOR:MINOR */
    const char *root;   /* what is mounted, as a path within its file system */
    const char *place;
    const char *type;
    const char *options; /* of the file system, with commas between them */
};

struct mount_table {
    struct buffer text;
    ARRAY(struct mount_entry) entries;
};

/* All zeroes is empty, and so is the table of a process that has gone. */
void mount_table_read(struct mount_table *table, pid_t pid);
/* Makes the entries of `text`. */
void mount_table_parse(struct mount_table *table);
void mount_table_deinit(struct mount_table *table);

/* Describes a file system. What is NULL may be anything. */
struct file_system {
    const char *device;
    const char *type;
    const char *option;
};

/*
 * The mount that shows the most of the file system, `path` among it; or NULL. `rest` is set to the
 * end of `path` that lies below the mount.
 */
const struct mount_entry *mount_table_find(const struct mount_table *table,
                                           const struct file_system *wanted, const char *path,
                                           const char **rest);

/*
 * An O_PATH descriptor of such a mount, or -1. It is one of ours, or else of an ancestor of `pid`:
 * from a container with the host's pids, that leads to the host's.
 */
int mounts_open(pid_t pid, const struct file_system *wanted, const char *path, const char **rest);

bool comma_list_has(const char *list, const char *word);
