#include "collector/perf/pmu_names.h"

#include "common/lazy/pfm.h"

bool pmu_name_encode(const char *name, struct perf_event_attr *selector, struct error *error)
{
    struct perf_event_attr encoded = {0};
    pfm_perf_encode_arg_t request = {.attr = &encoded, .size = sizeof(request)};
    int status = pfm_initialize();
    if (status == PFM_SUCCESS)
        status = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    if (status != PFM_SUCCESS) {
        error_usage(error, "no event '%s' is known for this CPU: %s", name, pfm_strerror(status));
        return error_hint(error, "use a name such as cycles, instructions, cache-misses or "
                                 "page-faults, one of the CPU's own as libpfm4 spells it, a raw "
                                 "code such as r01c2, or a tracepoint such as sched:sched_switch");
    }
    *selector = (struct perf_event_attr){
        .type = encoded.type,
        .config = encoded.config,
        .config1 = encoded.config1,
        .config2 = encoded.config2,
        .exclude_user = encoded.exclude_user,
        .exclude_kernel = encoded.exclude_kernel,
    };
    return true;
}
