#include "collector/metrics/metrics.h"

#include "collector/metrics/pass.h"

static const struct {
    enum metric_group group;
    const struct metric_source *source;
} sources[] = {
    {METRICS_CPU, &cpu_metrics},           {METRICS_MEMORY, &memory_metrics},
    {METRICS_PRESSURE, &pressure_metrics}, {METRICS_DISK, &disk_metrics},
    {METRICS_NETWORK, &network_metrics},   {METRICS_GPU, &gpu_metrics},
    {METRICS_PROCESSES, &process_metrics},
};

struct metrics {
    struct metric_pass pass;
    void *states[COUNT_OF(sources)]; /* NULL for a source that is not wanted */
};

const struct system_metric *system_metric_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        for (const struct system_metric *metric = sources[i].source->metrics; metric->name;
             metric++)
            if (index-- == 0)
                return metric;
    return NULL;
}

struct metrics *metrics_create(unsigned groups, const char *root)
{
    struct metrics *metrics = NEW(struct metrics);
    metrics->pass.root = root;
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (groups & sources[i].group)
            metrics->states[i] = alloc_zeroed(1, MAX(sources[i].source->state_size, 1u));
    return metrics;
}

void metrics_destroy(struct metrics *metrics)
{
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (metrics->states[i] && sources[i].source->deinit)
            sources[i].source->deinit(metrics->states[i]);
        free(metrics->states[i]);
    }
    pass_deinit(&metrics->pass);
    free(metrics);
}

void metrics_include_processes(struct metrics *metrics, struct reading_filter filter)
{
    metrics->pass.more_processes = filter;
}

const struct system_readings *metrics_read(struct metrics *metrics, uint64_t now_ns)
{
    pass_begin(&metrics->pass, now_ns);
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (metrics->states[i])
            sources[i].source->read(metrics->states[i], &metrics->pass);
    return &metrics->pass.readings;
}
