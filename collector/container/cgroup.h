/* A process's control groups, of version 1 or 2. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct cgroup {
    int mount_fd; /* as much of the hierarchy as we can see */
    char *path;   /* below it */
};

/* The group that applies for a controller, such as "cpu". Needs cgroup_deinit() in any case. */
bool cgroup_init(struct cgroup *group, pid_t pid, const char *controller);
void cgroup_deinit(struct cgroup *group);
/* False at the top. */
bool cgroup_go_up(struct cgroup *group);
/* A descriptor of its folder, or -1. */
int cgroup_open(const struct cgroup *group);
/* The same for the outermost group that is named after a container, which may have made more. */
int cgroup_open_container(pid_t pid, const char *controller, const char *container_id);
/* The text of a file in that folder, or NULL. Free it. */
char *cgroup_read(int folder_fd, const char *name);

struct throttling {
    uint64_t periods;
    uint64_t throttled_periods;
    uint64_t throttled_ns; /* summed over the CPUs */
};

struct cpu_quota {
    double cpus; /* 0 if there is none */
    int folder_fd;
    struct throttling counted;
};

/* The tightest quota of the group and those above it, which leaves `group` at the top. */
void cpu_quota_init(struct cpu_quota *quota, struct cgroup *group);
/* All zeroes may be given to these two. */
void cpu_quota_deinit(struct cpu_quota *quota);
/* What has been added since the last call, or since the start. */
struct throttling cpu_quota_poll(struct cpu_quota *quota);
