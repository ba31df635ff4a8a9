/* What /proc says of a process. Any of it can vanish between two calls. */
#pragma once

#include "collector/code/binary.h"

typedef void mapping_visitor(void *context, const struct mapping_event *mapping, bool executable);
bool procfs_read_mappings(pid_t pid, mapping_visitor *visit, void *context);
/* The same for the text of a `maps` file, which it cuts up and the paths point into. */
void procfs_parse_mappings(char *text, mapping_visitor *visit, void *context);

struct process_stat {
    char state;
    pid_t parent;
    pid_t group;
    size_t threads;
    uint64_t start_ticks;
    uint64_t user_ns, kernel_ns;
    uint64_t children_user_ns, children_kernel_ns; /* of those that it has waited for */
    /* Where its program and the root of its first stack lie. The second is 0 if we may not know. */
    uint64_t code_address, stack_address;
    uint32_t cpu; /* on which it last ran */
};
bool procfs_read_stat(pid_t pid, struct process_stat *stat);
bool procfs_read_thread_stat(pid_t pid, pid_t tid, struct process_stat *stat);

uint64_t process_stat_age_ns(const struct process_stat *stat);

/* 0 if it has none that we see. */
pid_t procfs_parent(pid_t pid);

/* A zombie's other threads may be running. */
static inline bool process_stat_is_over(const struct process_stat *stat)
{
    return stat->state == 'X' || (stat->state == 'Z' && stat->threads <= 1);
}

struct pid_list {
    ARRAY(pid_t) pids;
};
void pid_list_deinit(struct pid_list *list);
bool procfs_list_threads(pid_t pid, struct pid_list *list);
bool procfs_list_processes(struct pid_list *list);

/* The text after `key:` in a thread's status file, or NULL. Free it. */
char *procfs_status_field(pid_t tid, const char *key);
/* For several fields of one reading of that file, which may be NULL. 0 if there is none. */
uint64_t procfs_number_in_status(const char *status, const char *key);
/* A thread's id in its own pid namespace. */
pid_t procfs_inner_id(pid_t tid);

/* The first of its descriptors whose link, such as `socket:[81]`, matches `wanted`; or -1. */
int procfs_find_descriptor(pid_t pid, bool (*matches)(const char *link, const char *wanted),
                           const char *wanted);

/* An O_PATH descriptor of its root folder, for native/rooted_file.h; or -1. */
int procfs_open_root(pid_t pid);
/* The number of its mount namespace, or 0 if we may not see it. */
uint64_t procfs_mount_namespace(pid_t pid);

/* A number in /proc/sys, such as "kernel/kptr_restrict". */
long procfs_setting(const char *name, long if_absent);
/* kernel.perf_event_paranoid */
long procfs_perf_paranoia(void);
