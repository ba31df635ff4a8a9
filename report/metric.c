#include "report/metric.h"

#include "common/text.h"
#include "result/vocabulary.h"

static const struct metric known[] = {
    {METRIC_CPU_TIME, "CPU Time", "Total Time", "Samples", CELL_SECONDS, .counts_samples = true},
    {METRIC_WAIT_TIME, "Wait Time", "Total Time", "Wait Count", .type = CELL_SECONDS},
    {METRIC_WALL_TIME, "Wall Time", "Total Time", "Wait Count", .type = CELL_SECONDS},
    {METRIC_ALLOCATED, "Allocated", "Total Allocated", "Allocations", .type = CELL_BYTES},
    {METRIC_LIVE, "Live", "Total Live", "Allocations", .type = CELL_BYTES},
    {METRIC_READ, "Read", "Total Read", "Calls", .type = CELL_BYTES},
    {METRIC_WRITTEN, "Written", "Total Written", "Calls", .type = CELL_BYTES},
};

static const struct {
    const char *analysis;
    const char *metric;
} main_metrics[] = {
    {"hotspots", METRIC_CPU_TIME},
    {"advanced-hotspots", METRIC_CPU_TIME},
    {"threading", METRIC_WAIT_TIME},
    {"io", METRIC_WAIT_TIME},
    {"memory-consumption", METRIC_ALLOCATED},
};

static const struct metric *find_in(const struct metric *metrics, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (text_equals(metrics[i].name, name))
            return &metrics[i];
    return NULL;
}

static bool has(const struct metric_list *list, const char *name)
{
    return find_in(list->items, list->count, name);
}

static void add(struct metric_list *list, const char *name, const char *unit)
{
    if (!*name || has(list, name))
        return;
    struct metric event = {
        name, name, "Total", "Samples", CELL_COUNT, .is_event = true, .counts_samples = true};
    if (text_equals(unit, UNIT_NANOSECONDS))
        event.type = CELL_SECONDS;
    else if (text_equals(unit, UNIT_BYTES))
        event.type = CELL_BYTES;
    const struct metric *metric = find_in(known, COUNT_OF(known), name);
    array_push(list, metric ? *metric : event);
}

/* Also those that got no sample. Their names join the result's strings, so as to last. */
static void add_configured_events(struct metric_list *list, const struct result *result)
{
    const char *configured = result_fact(result, 0, FACT_EVENTS);
    AUTO_FREE char *entries = configured ? string_copy(configured) : NULL;
    for (char *rest = entries, *name, *period; (name = strsep(&rest, ","));) {
        if ((period = strstr(name, EVENT_PERIOD_MARK)))
            *period = '\0';
        uint32_t id = string_table_intern((struct string_table *)&result->strings, name);
        add(list, result_string(result, id), UNIT_EVENTS);
    }
}

/* Of several analyses, the first decides. */
static const char *main_metric(const struct result *result)
{
    const char *analyses = result_fact(result, 0, FACT_ANALYSIS);
    if (!analyses)
        return "";
    AUTO_FREE char *first = string_format("%.*s", (int)strcspn(analyses, ","), analyses);
    for (size_t i = 0; i < COUNT_OF(main_metrics); i++)
        if (text_equals(first, main_metrics[i].analysis))
            return main_metrics[i].metric;
    return "";
}

struct metric_list metric_list_of(const struct result *result)
{
    size_t count = result_row_count(result, TABLE_METRICS);
    AUTO_FREE bool *is_series = alloc_zeroed(count, sizeof(bool));
    for (size_t id = 1; id < result_row_count(result, TABLE_READINGS); id++)
        is_series[RESULT_ROW(result, TABLE_READINGS, reading_row, id)->metric] = true;

    struct metric_list list = {0};
    add(&list, main_metric(result), "");
    add_configured_events(&list, result);
    for (uint32_t id = 1; id < count; id++)
        if (text_equals(result_string(result, result_metric(result, id)->name), METRIC_CPU_TIME))
            add(&list, METRIC_CPU_TIME, "");
    for (uint32_t id = 1; id < count; id++)
        if (!is_series[id])
            add(&list, result_string(result, result_metric(result, id)->name),
                result_string(result, result_metric(result, id)->unit));
    if (!list.count)
        add(&list, METRIC_CPU_TIME, "");
    if (has(&list, METRIC_CPU_TIME) && has(&list, METRIC_WAIT_TIME))
        add(&list, METRIC_WALL_TIME, "");
    return list;
}

void metric_list_deinit(struct metric_list *list)
{
    array_deinit(list);
}

bool result_has_metric(const struct result *result, const char *name)
{
    CLEANUP(metric_list_deinit) struct metric_list list = metric_list_of(result);
    return has(&list, name);
}

bool metric_find(const struct result *result, const char *name, struct metric *metric,
                 struct error *error)
{
    CLEANUP(metric_list_deinit) struct metric_list list = metric_list_of(result);
    const struct metric *found = name ? find_in(list.items, list.count, name) : list.items;
    if (found) {
        *metric = *found;
        return true;
    }
    CLEANUP(buffer_deinit) struct buffer names = {0};
    array_for_each(held, &list)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", held->name);
    error_usage(error, "%s has no metric '%s'", result->path, name);
    return error_hint(error, "it has %s", buffer_text(&names));
}

bool metric_includes(const struct metric *metric, const struct result *result, uint32_t id)
{
    const char *name = result_string(result, result_metric(result, id)->name);
    return text_equals(name, metric->name) ||
           (text_equals(metric->name, METRIC_WALL_TIME) &&
            (text_equals(name, METRIC_CPU_TIME) || text_equals(name, METRIC_WAIT_TIME)));
}

struct cell metric_cell(const struct metric *metric, uint64_t weight)
{
    return metric->type == CELL_SECONDS ? cell_seconds(weight) : cell_number(metric->type, weight);
}

const char *metric_unit(const struct metric *metric)
{
    const char *unit = cell_unit(metric_cell(metric, 0));
    return unit ? unit : UNIT_EVENTS;
}
