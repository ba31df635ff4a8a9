#include "collector/sources.h"

#include "collector/allocation/allocations.h"
#include "collector/container/container_source.h"
#include "collector/container/quota_source.h"
#include "collector/io/io_sources.h"
#include "collector/perf/sampler.h"
#include "collector/procfs.h"
#include "collector/software/software.h"
#include "collector/waits/waits.h"
#include "common/cleanup.h"
#include "common/text.h"
#include "result/vocabulary.h"

static struct source *create_perf_sampler(const struct target *target, struct error *error)
{
    const struct collection_options *options = target->options;
    struct perf_options perf = {
        .scope = perf_scope_of(options),
        .pid = target->pid,
        .period_ns = options->period_ns,
        .whole_stacks = options->collect_stacks,
        .reports_switches = collection_wants_waits(options),
        /* Counters' totals would start again, and the events of io would still follow threads. */
        .may_widen =
            !options->never_per_cpu && !options->events.count && !(options->analyses & ANALYSIS_IO),
        .cpus = options->has_cpu_mask ? &options->cpu_mask : NULL,
        .events = options->events,
    };
    /* It takes privileges, but misses no start of a process and needs no descriptor a thread. */
    AUTO_CLOSE int cgroup_fd = container_source_open_cgroup(target);
    struct perf_options whole_cgroup = perf;
    whole_cgroup.scope = PERF_CGROUP;
    whole_cgroup.cgroup_fd = cgroup_fd;
    struct source *sampler =
        cgroup_fd < 0 ? NULL : perf_sampler_create(&whole_cgroup, &(struct error){0});
    return sampler ? sampler : perf_sampler_create(&perf, error);
}

/* What has been asked for that only perf_event can do; or NULL. */
static const char *need_for_perf_event(const struct collection_options *options)
{
    if (options->target_kind == TARGET_SYSTEM)
        return "-analyze-system";
    return options->per_cpu ? "-knob per-cpu=true" : NULL;
}

static struct source *create_asked_software(struct target *target, struct error *error)
{
    const char *need = need_for_perf_event(target->options);
    if (!need)
        return software_source_create(target, error);
    error_usage(error, "%s needs perf_event, which sampling-mode=sw never uses", need);
    error_hint(error, "leave out one of the two");
    return NULL;
}

/* `error` says why there is no perf_event. */
static struct source *fall_back(struct sources *sources, struct target *target, struct error *error)
{
    const char *need = need_for_perf_event(target->options);
    if (need)
        error_prefix(error, "%s needs perf_event", need);
    if (need || target->options->sampling_mode == SAMPLING_HW)
        return NULL;
    struct error refusal = *error;
    struct source *sampler = software_source_create(target, error);
    if (sampler)
        sources->mode_reason = string_copy(refusal.message);
    else
        error_prefix(error, "%s; and without it", refusal.message);
    return sampler;
}

/* The first event keeps us waiting, and the kernel can print its symbols meanwhile. */
static struct source *create_perf_sampler_and_symbols(struct sources *sources,
                                                      const struct target *target,
                                                      struct error *error)
{
    bool may_see_kernel = geteuid() == 0 || procfs_perf_paranoia() < 2;
    if (may_see_kernel)
        sources->kernel_symbols = kernel_symbols_create(KERNEL_SYMBOLS_PATH);
    struct source *sampler = create_perf_sampler(target, error);
    if (!sampler || !perf_sampler_sees_kernel(sampler))
        kernel_symbols_destroy(TAKE(sources->kernel_symbols));
    else if (!may_see_kernel) /* it has CAP_PERFMON */
        sources->kernel_symbols = kernel_symbols_create(KERNEL_SYMBOLS_PATH);
    return sampler;
}

static struct source *create_sampler(struct sources *sources, struct target *target,
                                     struct error *error)
{
    enum sampling_mode mode = target->options->sampling_mode;
    struct source *sampler =
        mode == SAMPLING_SW ? NULL : create_perf_sampler_and_symbols(sources, target, error);
    sources->mode = sampler ? "hw" : "sw";
    if (!sampler && mode != SAMPLING_SW)
        return fall_back(sources, target, error);
    sources->mode_reason =
        string_copy(mode == SAMPLING_AUTO ? "perf_event is permitted" : "asked for");
    return sampler ? sampler : create_asked_software(target, error);
}

bool sources_init(struct sources *sources, struct target *target, struct error *error)
{
    struct source *sampler = create_sampler(sources, target, error);
    if (!sampler)
        return false;
    array_push(&sources->all, sampler);
    sources->can_wait = text_equals(sources->mode, "hw") && !target->options->analyses;
    if (collection_wants_waits(target->options)) {
        struct source *waits =
            wait_source_create(target, text_equals(sources->mode, "hw") ? sampler : NULL, error);
        if (!waits)
            return false;
        array_push(&sources->all, waits);
    }
    if (target->options->analyses & ANALYSIS_IO)
        io_sources_add(sources, target);
    if (target->options->container.id[0]) {
        struct source *container = container_source_create(target, sources);
        array_push(&sources->all, container);
    }
    if (target->options->analyses & ANALYSIS_MEMORY) {
        if (!(sources->allocations = allocation_source_create(target, error)))
            return false;
        array_push(&sources->all, sources->allocations);
    }
    struct source *quota = target->pid ? quota_source_create(target->pid) : NULL;
    if (quota)
        array_push(&sources->all, quota);
    return true;
}

void sources_deinit(struct sources *sources)
{
    array_for_each(source, &sources->all)
        (*source)->type->destroy(*source);
    array_deinit(&sources->all);
    kernel_symbols_destroy(sources->kernel_symbols);
    free(sources->mode_reason);
}

void sources_drain(struct sources *sources, struct tracker *tracker, uint64_t now_ns, bool is_last)
{
    if (sources->allocations)
        allocation_source_gather(sources->allocations,
                                 text_equals(sources->mode, "sw") ? sources->all.items[0] : NULL);
    array_for_each(source, &sources->all)
        (*source)->type->drain(*source, tracker, now_ns, is_last);
}

uint64_t sources_patience_ns(const struct sources *sources)
{
    uint64_t patience_ns = UINT64_MAX;
    array_for_each(source, &sources->all)
        if ((*source)->type->patience_ns)
            patience_ns = MIN(patience_ns, (*source)->type->patience_ns(*source));
    return patience_ns;
}

void sources_stop(struct sources *sources)
{
    array_for_each(source, &sources->all)
        if ((*source)->type->stop)
            (*source)->type->stop(*source);
}

void sources_describe(const struct sources *sources, struct recorder *recorder)
{
    recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_SAMPLING_MODE, sources->mode);
    recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_SAMPLING_REASON, sources->mode_reason);
    array_for_each(source, &sources->all)
        if ((*source)->type->describe)
            (*source)->type->describe(*source, recorder);
}
