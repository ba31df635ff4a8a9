#include "report/viewer/catalog.h"

#include <stddef.h>

/* A class for each CPU would multiply them for little. */
#define CLASS_KEYS (ALL_KEYS & ~KEY_BIT(KEY_CPU))

enum {
    MAX_HELD_SAMPLES = 4 * 1000 * 1000
};

struct scan {
    struct catalog *catalog;
    classed_visitor *visit;
    void *context;
};

static void classify_samples(void *context, const struct sample_row *samples, size_t count)
{
    const struct scan *scan = context;
    struct catalog *catalog = scan->catalog;
    for (const struct sample_row *sample = samples; sample < samples + count; sample++) {
        struct sample_class class = {
            .metric = sample->metric,
            .thread = sample->thread,
            .activity = activity_of(&catalog->activities, sample->thread, sample->stack),
            .traits = traits_of_sample(sample, CLASS_KEYS),
        };
        struct classed_sample classed = {
            .time_us = sample->time_us,
            .duration_us = sample->duration_us,
            .weight = sample->weight,
            .stack = sample->stack,
            .class = row_table_intern(&catalog->classes, &class),
            .count = catalog->counts_samples[sample->metric] ? MAX(sample->count, 1U) : 1,
        };
        scan->visit(scan->context, &classed);
    }
}

bool catalog_scan(struct catalog *catalog, classed_visitor *visit, void *context,
                  struct error *error)
{
    if (!catalog->held.count) {
        struct scan scan = {catalog, visit, context};
        return selection_scan(&catalog->selection, classify_samples, &scan, error);
    }
    array_for_each(sample, &catalog->held)
        visit(context, sample);
    return true;
}

static void count_sample(void *context, const struct classed_sample *sample)
{
    struct catalog *catalog = context;
    catalog->samples_of_stack[sample->stack] += sample->count;
    catalog->sample_count += sample->count;
    ((struct sample_class *)row_table_at(&catalog->classes, sample->class))->weight +=
        sample->weight;
    if (++catalog->row_count <= MAX_HELD_SAMPLES)
        array_push(&catalog->held, *sample);
    else
        array_deinit(&catalog->held);
}

static uint32_t add_site(struct catalog *catalog, uint32_t id)
{
    const struct result *result = catalog->result;
    const struct frame_row *frame = result_frame(result, id);
    struct listed_function function = {frame->function, id};
    struct listed_file file = {frame_line_file(result, id), 0};
    file.is_java = file.name && frame_function(result, id)->kind == KIND_JAVA;
    struct site site = {
        .function = row_table_intern(&catalog->functions, &function),
        .file = row_table_intern(&catalog->files, &file),
        .module = frame->module,
        .line = frame->line,
        .tier = frame->tier,
        .inlined = frame->inlined,
        .frame = id,
    };
    return row_table_intern(&catalog->sites, &site);
}

static void list_sites(struct catalog *catalog)
{
    const struct result *result = catalog->result;
    size_t frame_count = result_row_count(result, TABLE_FRAMES);
    AUTO_FREE bool *is_called = alloc_zeroed(catalog->stack_count, sizeof(bool));
    AUTO_FREE bool *is_used = alloc_zeroed(frame_count, sizeof(bool));
    for (size_t id = catalog->stack_count - 1; id > 0; id--) {
        const struct stack_row *stack = result_stack(result, id);
        if (is_called[id] || catalog->samples_of_stack[id])
            is_called[stack->caller] = is_used[stack->frame] = true;
    }
    catalog->site_of_frame = alloc_zeroed(frame_count, sizeof(uint32_t));
    for (uint32_t id = 1; id < frame_count; id++)
        if (is_used[id])
            catalog->site_of_frame[id] = add_site(catalog, id);
}

static void measure_run(struct catalog *catalog)
{
    uint64_t start_us = UINT64_MAX, end_us = 0;
    array_for_each(part, &catalog->result->parts) {
        start_us = MIN(start_us, part->start_us);
        end_us = MAX(end_us, part->end_us);
    }
    catalog->start_us = MAX(MIN(start_us, end_us), catalog->query.from_us);
    catalog->end_us = MAX(MIN(end_us, catalog->query.until_us ?: end_us), catalog->start_us + 1);
}

static bool *find_counting_metrics(const struct result *result)
{
    size_t count = result_row_count(result, TABLE_METRICS);
    bool *counts_samples = alloc_zeroed(count, sizeof(bool));
    CLEANUP(metric_list_deinit) struct metric_list list = metric_list_of(result);
    array_for_each(metric, &list)
        for (uint32_t id = 1; id < count; id++)
            counts_samples[id] |= metric->counts_samples && metric_includes(metric, result, id);
    return counts_samples;
}

bool catalog_init(struct catalog *catalog, const struct result *result, const struct query *query,
                  struct error *error)
{
    *catalog = (struct catalog){.result = result, .query = *query};
    catalog->query.takes_all_metrics = true;
    catalog->query.grouping = grouping_by(KEY_WAIT_KIND);
    row_table_init(&catalog->sites, sizeof(struct site), offsetof(struct site, frame));
    row_table_init(&catalog->functions, sizeof(struct listed_function), sizeof(uint32_t));
    row_table_init(&catalog->files, sizeof(struct listed_file), sizeof(struct listed_file));
    row_table_init(&catalog->classes, sizeof(struct sample_class),
                   offsetof(struct sample_class, weight));
    if (!selection_init(&catalog->selection, result, &catalog->query, error))
        return false;

    measure_run(catalog);
    catalog->counts_samples = find_counting_metrics(result);
    describer_init(&catalog->describer, result);
    activities_init(&catalog->activities, result);
    catalog->stack_count = result_row_count(result, TABLE_STACKS);
    catalog->samples_of_stack = alloc_zeroed(catalog->stack_count, sizeof(uint64_t));
    if (!catalog_scan(catalog, count_sample, catalog, error))
        return false;
    list_sites(catalog);
    return true;
}

void catalog_deinit(struct catalog *catalog)
{
    selection_deinit(&catalog->selection);
    describer_deinit(&catalog->describer);
    activities_deinit(&catalog->activities);
    row_table_deinit(&catalog->sites);
    row_table_deinit(&catalog->functions);
    row_table_deinit(&catalog->files);
    row_table_deinit(&catalog->classes);
    array_deinit(&catalog->held);
    free(catalog->counts_samples);
    free(catalog->site_of_frame);
    free(catalog->samples_of_stack);
}
