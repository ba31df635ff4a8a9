#include "collector/sources.h"

#include "collector/perf/sampler.h"
#include "result/vocabulary.h"

static struct source *create_perf_sampler(const struct target *target, struct error *error)
{
    const struct collection_options *options = target->options;
    struct perf_options perf = {
        .scope = collection_samples_whole_cpus(options)  ? PERF_PER_CPU
                 : options->target_kind == TARGET_ATTACH ? PERF_RUNNING
                                                         : PERF_AT_EXEC,
        .pid = target->pid,
        .period_ns = options->period_ns,
        .whole_stacks = options->collect_stacks,
        .cpus = options->has_cpu_mask ? &options->cpu_mask : NULL,
    };
    return perf_sampler_create(&perf, error);
}

bool sources_init(struct sources *sources, struct target *target, struct error *error)
{
    struct source *sampler = create_perf_sampler(target, error);
    if (!sampler)
        return false;
    array_push(&sources->all, sampler);
    sources->mode = "hw";
    sources->mode_reason =
        target->options->sampling_mode == SAMPLING_HW ? "asked for" : "perf_event is permitted";
    return true;
}

void sources_deinit(struct sources *sources)
{
    array_for_each(source, &sources->all)
        (*source)->type->destroy(*source);
    array_deinit(&sources->all);
}

void sources_drain(struct sources *sources, struct tracker *tracker, uint64_t now_ns, bool is_last)
{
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
