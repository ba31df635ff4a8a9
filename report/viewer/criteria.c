#include "report/viewer/criteria.h"

#include <ctype.h>
#include <inttypes.h>

bool request_numbers(const struct web_request *request, const char *name, uint64_t limit,
                     number_list *numbers, struct error *error)
{
    const char *text = web_parameter(request, name, NULL);
    while (text) {
        char *end;
        uint64_t number = strtoull(text, &end, 10);
        if (!isdigit((unsigned char)*text) || number >= limit || (*end && *end != ','))
            return error_usage(error, "%s takes whole numbers below %" PRIu64, name, limit);
        array_push(numbers, number);
        text = *end ? end + 1 : NULL;
    }
    return true;
}

bool request_number(const struct web_request *request, const char *name, uint64_t limit,
                    uint64_t *number, struct error *error)
{
    CLEANUP(number_list_deinit) number_list numbers = {0};
    if (!request_numbers(request, name, limit, &numbers, error))
        return false;
    if (numbers.count)
        *number = numbers.items[0];
    return numbers.count <= 1 || error_usage(error, "%s takes one number", name);
}

static bool *all_true(size_t count)
{
    return memset(alloc_zeroed(count, sizeof(bool)), true, count);
}

static void keep_labelled(bool *passes, size_t count, const uint32_t *label_of,
                          const number_list *wanted, size_t label_count)
{
    AUTO_FREE bool *is_wanted = alloc_zeroed(label_count, sizeof(bool));
    array_for_each(label, wanted)
        is_wanted[*label] = true;
    for (size_t id = 0; id < count; id++)
        passes[id] &= is_wanted[label_of[id]];
}

static bool *find_stacks_with(const struct catalog *catalog, uint64_t function)
{
    bool *has_it = alloc_zeroed(catalog->stack_count, sizeof(bool));
    for (size_t id = 0; id < catalog->stack_count; id++) {
        uint32_t caller = result_stack(catalog->result, id)->caller;
        has_it[id] = (caller && has_it[caller]) ||
                     catalog_site(catalog, catalog_leaf_site(catalog, id))->function == function;
    }
    return has_it;
}

bool criteria_init(struct criteria *criteria, struct catalog *catalog, const struct facets *facets,
                   const struct web_request *request, struct error *error)
{
    *criteria = (struct criteria){catalog, .passes_class = all_true(catalog->classes.count),
                                  .until_us = UINT64_MAX};
    uint64_t function = UINT64_MAX, has_idle = false;
    if (!request_number(request, "from", INT64_MAX, &criteria->from_us, error) ||
        !request_number(request, "until", INT64_MAX, &criteria->until_us, error) ||
        !request_number(request, "stack", UINT32_MAX, &function, error) ||
        !request_number(request, "idle", 2, &has_idle, error))
        return false;
    for (size_t id = 0; id < catalog->classes.count; id++)
        criteria->passes_class[id] =
            has_idle || catalog_class(catalog, id)->traits.wait != WAIT_IDLE;

    size_t label_count = facets->labels.strings.count;
    for (enum facet_id facet = 0; facet < FACET_COUNT; facet++) {
        CLEANUP(number_list_deinit) number_list labels = {0};
        if (!request_numbers(request, facet_name(facet), label_count, &labels, error))
            return false;
        if (!labels.count)
            continue;
        bool is_of_sites = facet_is_of_sites(facet);
        if (is_of_sites && !criteria->passes_leaf)
            criteria->passes_leaf = all_true(catalog->sites.count);
        keep_labelled(is_of_sites ? criteria->passes_leaf : criteria->passes_class,
                      is_of_sites ? catalog->sites.count : catalog->classes.count,
                      facets->label_of[facet], &labels, label_count);
    }
    if (function != UINT64_MAX)
        criteria->passes_stack = find_stacks_with(catalog, function);
    return true;
}

struct criteria criteria_of_metric(struct catalog *catalog)
{
    bool *passes = alloc_zeroed(catalog->classes.count, sizeof(bool));
    for (size_t id = 0; id < catalog->classes.count; id++) {
        const struct sample_class *class = catalog_class(catalog, id);
        passes[id] = class->traits.wait != WAIT_IDLE &&
                     metric_includes(&catalog->selection.metric, catalog->result, class->metric);
    }
    return (struct criteria){catalog, passes, .until_us = UINT64_MAX};
}

void criteria_deinit(struct criteria *criteria)
{
    free(criteria->passes_class);
    free(criteria->passes_leaf);
    free(criteria->passes_stack);
}

struct scan {
    const struct criteria *criteria;
    classed_visitor *visit;
    void *context;
};

static bool passes(const struct criteria *criteria, const struct classed_sample *sample)
{
    return criteria->passes_class[sample->class] &&
           (!criteria->passes_stack || criteria->passes_stack[sample->stack]) &&
           (!criteria->passes_leaf ||
            criteria->passes_leaf[catalog_leaf_site(criteria->catalog, sample->stack)]);
}

/* A wait counts for as much of it as lies within the time, as with -time-filter. */
static void pass_on(void *context, const struct classed_sample *sample)
{
    const struct scan *scan = context;
    const struct criteria *criteria = scan->criteria;
    uint64_t duration = MIN(sample->duration_us, UINT64_MAX - sample->time_us);
    uint64_t start = MAX(sample->time_us, criteria->from_us);
    uint64_t end = MIN(sample->time_us + (duration ?: 1), criteria->until_us);
    if (end <= start || !passes(criteria, sample))
        return;
    struct classed_sample part = *sample;
    if (end - start < duration) {
        part.time_us = start;
        part.duration_us = end - start;
        part.weight = (uint64_t)((__uint128_t)sample->weight * (end - start) / duration);
    }
    scan->visit(scan->context, &part);
}

bool criteria_scan(const struct criteria *criteria, classed_visitor *visit, void *context,
                   struct error *error)
{
    struct scan scan = {criteria, visit, context};
    return catalog_scan(criteria->catalog, pass_on, &scan, error);
}
