/*
 * Which container a process is in. It is told from /proc and the runtimes' files, never by asking a
 * daemon. Any thread may call these.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum {
    CONTAINER_ID_LENGTH = 64,
    CONTAINER_SHORT_ID_LENGTH = 12,
};

struct container {
    /* Apptainer gives no id, so there it is the number of the mount namespace. */
    char id[CONTAINER_ID_LENGTH + 1];
    bool is_apptainer;
};

/* False if the process is in none, or has gone. */
bool container_of(pid_t pid, struct container *container);
/* Whether it is in a container that we are not in. */
bool container_is_other(pid_t pid);

/* `pid` is a process in it. NULL if no name can be read; otherwise any bytes, to be freed. */
char *container_name(const struct container *container, pid_t pid);
/*
 * The name that a process's container had when it was first asked for, or else its short id; NULL
 * for none. Printable; free it.
 */
char *container_label(pid_t pid);

/* The id in the text of /proc/PID/cgroup. */
bool container_from_cgroups(const char *text, struct container *container);
