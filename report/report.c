#include "report/report.h"

static const struct report_type *const types[] = {&report_summary, &report_hotspots,
                                                  &report_top_down};

const struct report_type *report_type_at(size_t index)
{
    return index < COUNT_OF(types) ? types[index] : NULL;
}

struct report *report_create(const struct report_type *type, const struct result *result,
                             const struct query *query, struct error *error)
{
    struct query whole = *query;
    if (!whole.grouping.count)
        whole.grouping = type->by_default;
    CLEANUP(profile_deinit) struct profile profile;
    if (!profile_init(&profile, result, &whole, error))
        return NULL;

    struct report *report = NEW(struct report);
    report->type = type;
    describer_init(&report->describer, result);
    if (query->finds_sources)
        report->describer.sources = source_finder_create(result, query->source_dirs);
    type->build(report, &profile, &whole);
    if (!profile.sample_count && query_is_filtered(query))
        report_add_note(report, "No sample passes the filters.");
    if (profile.hid_idle_waits)
        report_add_note(report, "Idle waits are left out; -group-by wait-kind shows them.");
    return report;
}

void report_destroy(struct report *report)
{
    array_for_each(table, &report->tables)
        table_destroy(*table);
    array_deinit(&report->tables);
    describer_deinit(&report->describer);
    free(report);
}

struct table *report_add_table(struct report *report, const char *id, const char *row_id,
                               const char *title)
{
    struct table *table = table_create(id, row_id, title);
    array_push(&report->tables, table);
    return table;
}

void report_describe_metric(struct table *table, const struct profile *profile)
{
    table_add_attribute(table, "metric", cell_text(profile->metric.name));
    table_add_attribute(table, "unit", cell_text(metric_unit(&profile->metric)));
    table_add_attribute(table, "total", metric_cell(&profile->metric, profile->total));
}

void report_add_note(struct report *report, const char *sentence)
{
    report->note = report->note
                       ? describer_format(&report->describer, "%s %s", report->note, sentence)
                       : sentence;
}
