#include "report/selection.h"

enum {
    BATCH_SIZE = 128,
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

static bool passes(const struct scan *scan, struct sample_row *sample)
{
    struct selection *selection = scan->selection;
    if (!selection->is_wanted_metric[sample->metric] ||
        !sample_cut_to_time(sample, scan->from_us, scan->until_us) ||
        !sieve_passes(&selection->sieve, sample->stack, sample->thread,
                      traits_of_sample(sample, ALL_KEYS)))
        return false;
    if (sample->wait != WAIT_IDLE || !scan->hides_idle_waits)
        return true;
    selection->hid_idle_waits = true;
    return false;
}

/* Samples hit the arrays by stack at random. In loops this short, many misses overlap. */
static void select_batch(const struct scan *scan, const struct sample_row *samples, size_t count)
{
    const uint8_t *use_of_stack = scan->selection->use_of_stack;
    const uint32_t *new_stacks = scan->selection->stacks.of_stack;
    struct sample_row batch[BATCH_SIZE];
    memcpy(batch, samples, count * sizeof(*batch));
    for (size_t i = 0; use_of_stack && i < count; i++)
        batch[i].flags = samples[i].flags % SAMPLE_BIT(SELECTED_USE_SHIFT) |
                         (uint32_t)use_of_stack[samples[i].stack] << SELECTED_USE_SHIFT;
    for (size_t i = 0; new_stacks && i < count; i++)
        batch[i].stack = new_stacks[samples[i].stack];

    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_kept = passes(scan, &batch[i]);
        if (kept != i)
            batch[kept] = batch[i];
        kept += is_kept;
    }
    if (kept)
        scan->visit(scan->context, batch, kept);
}

static void select_samples(void *scan, const struct sample_row *samples, size_t count)
{
    for (size_t first = 0; first < count; first += BATCH_SIZE)
        select_batch(scan, samples + first, MIN(count - first, (size_t)BATCH_SIZE));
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
