#include "report/selection.h"

enum {
    BATCH_SIZE = 256,
};

bool selection_init(struct selection *selection, const struct result *result,
                    const struct query *query, struct error *error)
{
    *selection = (struct selection){.result = result, .query = query};
    if (!metric_find(result, query->metric, &selection->metric, error))
        return false;
    size_t count = result_row_count(result, TABLE_METRICS);
    selection->is_wanted_metric = alloc_zeroed(count, sizeof(bool));
    for (uint32_t id = 1; id < count; id++)
        selection->is_wanted_metric[id] =
            query->takes_all_metrics || metric_includes(&selection->metric, result, id);
    if (query->tells_uses_apart)
        selection->use_of_stack = cpu_use_find(result);
    stack_map_init(&selection->stacks, result, query);
    sieve_init(&selection->sieve, result, query);
    return true;
}

void selection_deinit(struct selection *selection)
{
    if (!selection->is_wanted_metric)
        return;
    free(selection->is_wanted_metric);
    free(selection->use_of_stack);
    stack_map_deinit(&selection->stacks);
    sieve_deinit(&selection->sieve);
}

struct scan {
    struct selection *selection;
    sample_visitor *visit;
    void *context;
    uint64_t from_us;
    uint64_t until_us;
    bool hides_idle_waits;
};

static void select_samples(void *context, const struct sample_row *samples, size_t count)
{
    const struct scan *scan = context;
    struct selection *selection = scan->selection;
    struct sample_row batch[BATCH_SIZE];
    size_t kept = 0;
    /* Samples hit it at random. */
    for (size_t i = 0; selection->use_of_stack && i < count; i++)
        __builtin_prefetch(&selection->use_of_stack[samples[i].stack]);
    for (size_t i = 0; i < count; i++) {
        struct sample_row *sample = &batch[kept];
        *sample = samples[i];
        if (!selection->is_wanted_metric[sample->metric] ||
            !sample_cut_to_time(sample, scan->from_us, scan->until_us))
            continue;
        if (selection->use_of_stack)
            sample->flags = sample->flags % SAMPLE_BIT(SELECTED_USE_SHIFT) |
                            (uint32_t)selection->use_of_stack[sample->stack] << SELECTED_USE_SHIFT;
        if (selection->stacks.of_stack)
            sample->stack = selection->stacks.of_stack[sample->stack];
        if (!sieve_passes(&selection->sieve, sample->stack, sample->thread,
                          traits_of_sample(sample, ALL_KEYS)))
            continue;
        if (sample->wait == WAIT_IDLE && scan->hides_idle_waits) {
            selection->hid_idle_waits = true;
        } else if (++kept == BATCH_SIZE) {
            scan->visit(scan->context, batch, kept);
            kept = 0;
        }
    }
    if (kept)
        scan->visit(scan->context, batch, kept);
}

bool selection_scan(struct selection *selection, sample_visitor *visit, void *context,
                    struct error *error)
{
    const struct query *query = selection->query;
    struct scan scan = {
        selection,
        visit,
        context,
        .from_us = query->from_us,
        .until_us = query->until_us ? query->until_us : UINT64_MAX,
        .hides_idle_waits = !query_filters_by(query, KEY_WAIT_KIND) &&
                            !grouping_has(&query->grouping, KEY_WAIT_KIND),
    };
    return result_scan_samples(selection->result, select_samples, &scan, error);
}
