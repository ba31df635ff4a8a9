/* What a set of perf events watches. */
#pragma once

#include "collector/collection.h"

enum perf_scope {
    PERF_AT_EXEC, /* a process and all that it forks, from its next exec */
    PERF_RUNNING, /* the same for one that is running, from now */
    PERF_PER_CPU, /* whatever runs */
    PERF_CGROUP,  /* whatever runs in one cgroup or below it */
};

/* Never PERF_CGROUP, which a caller tries first where it can. */
enum perf_scope perf_scope_of(const struct collection_options *options);
