#include "collector/perf/scope.h"

#include <errno.h>

#include "common/cleanup.h"
#include "common/clock.h"

enum {
    MAX_ATTACH_PASSES = 4
};

enum perf_scope perf_scope_of(const struct collection_options *options)
{
    if (collection_samples_whole_cpus(options))
        return PERF_PER_CPU;
    return options->target_kind == TARGET_ATTACH ? PERF_RUNNING : PERF_AT_EXEC;
}

bool perf_add_listed_threads(const struct pid_list *tids, struct map *seen,
                             struct thread_adder *adder, struct error *error)
{
    array_for_each(tid, &tids->pids) {
        if (map_get(seen, *tid))
            continue;
        if (!adder->add(adder->context, *tid, error) && error->system_code != ESRCH)
            return false;
        map_put(seen, *tid, (void *)monotonic_ns());
    }
    return true;
}

/*
 * A thread that is born meanwhile inherits its events only if its parent had them, so we look
 * again. One that gets them both ways is counted once, by the tracker.
 */
bool perf_add_other_threads(pid_t pid, struct map *seen, struct thread_adder *adder,
                            struct error *error)
{
    CLEANUP(pid_list_deinit) struct pid_list tids = {0};
    for (size_t pass = 0, seen_before = SIZE_MAX;
         pass < MAX_ATTACH_PASSES && seen->count != seen_before; pass++) {
        seen_before = seen->count;
        procfs_list_threads(pid, &tids);
        adder->listed = tids.pids.count;
        if (!perf_add_listed_threads(&tids, seen, adder, error))
            return false;
    }
    return true;
}

bool perf_add_running_threads(pid_t pid, struct thread_adder *adder, struct error *error)
{
    CLEANUP(map_deinit) struct map seen = {0};
    return perf_add_other_threads(pid, &seen, adder, error);
}
