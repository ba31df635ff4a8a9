#include "collector/perf/scope.h"

enum perf_scope perf_scope_of(const struct collection_options *options)
{
    if (collection_samples_whole_cpus(options))
        return PERF_PER_CPU;
    return options->target_kind == TARGET_ATTACH ? PERF_RUNNING : PERF_AT_EXEC;
}
