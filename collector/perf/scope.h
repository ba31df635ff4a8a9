/* What a set of perf events watches, and how they reach the threads of a running process. */
#pragma once

#include "collector/collection.h"
#include "collector/procfs.h"
#include "common/map.h"

enum perf_scope {
    PERF_AT_EXEC, /* a process and all that it forks, from its next exec */
    PERF_RUNNING, /* the same for one that is running, from now */
    PERF_PER_CPU, /* whatever runs */
    PERF_CGROUP,  /* whatever runs in one cgroup or below it */
};

/* Never PERF_CGROUP, which a caller tries first where it can. */
enum perf_scope perf_scope_of(const struct collection_options *options);

struct thread_adder {
    bool (*add)(void *context, pid_t tid, struct error *error);
    void *context;
    size_t listed; /* set to the number of threads that were last found */
};

/* Adds each thread once. One that has ended meanwhile is no failure. */
bool perf_add_running_threads(pid_t pid, struct thread_adder *adder, struct error *error);
/* The same for those whose tids are not in `seen`, which gets the time of each addition. */
bool perf_add_other_threads(pid_t pid, struct map *seen, struct thread_adder *adder,
                            struct error *error);
bool perf_add_listed_threads(const struct pid_list *tids, struct map *seen,
                             struct thread_adder *adder, struct error *error);
