#include "report/report.h"

static const struct report_type *const types[] = {
    &report_summary,  &report_hotspots, &report_top_down, &report_callstacks,
    &report_gprof_cc, &report_timeline, &report_hw_events};

const struct report_type *report_type_at(size_t index)
{
    return index < COUNT_OF(types) ? types[index] : NULL;
}

static bool build_from_profile(struct report *report, const struct result *result,
                               const struct query *query, struct error *error)
{
    CLEANUP(profile_deinit) struct profile profile;
    if (!profile_init(&profile, result, query, error))
        return false;
    report->type->build(report, &profile, query);
    report_note_selection(report, query, profile.sample_count, profile.hid_idle_waits);
    return true;
}

struct query report_complete_query(const struct report_type *type, const struct query *query)
{
    struct query whole = *query;
    if (!whole.grouping.count)
        whole.grouping = type->by_default;
    return whole;
}

struct report *report_start(const struct report_type *type, const struct result *result,
                            const struct query *query)
{
    struct report *report = NEW(struct report);
    report->type = type;
    describer_init(&report->describer, result);
    if (query->finds_sources)
        report->describer.sources = source_finder_create(result, query->source_dirs);
    return report;
}

struct report *report_create(const struct report_type *type, const struct result *result,
                             const struct query *query, struct error *error)
{
    struct query whole = report_complete_query(type, query);
    whole.tells_uses_apart = type->abilities & SHOWS_CPU_USE;
    whole.will_be_ranked = type->abilities & IS_RANKING;
    CLEANUP(report_destroyp) struct report *report = report_start(type, result, query);
    bool is_built =
        (type->gather ? type->gather : build_from_profile)(report, result, &whole, error);
    return is_built ? TAKE(report) : NULL;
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

struct sheet report_add_sheet(struct report *report, const char *row_id,
                              const struct profile *profile)
{
    struct table *table = report_add_table(report, report->type->name, row_id, NULL);
    report_describe_metric(table, profile);
    return (struct sheet){table, .describer = &report->describer};
}

void report_add_note(struct report *report, const char *sentence)
{
    report->note = report->note
                       ? describer_format(&report->describer, "%s %s", report->note, sentence)
                       : sentence;
}

void report_note_missing_callers(struct report *report, const struct profile *profile)
{
    if (!profile->has_stacks)
        report_add_note(report, "Stacks were not collected, so there are no callers but those "
                                "that a function was inlined into.");
}

void report_note_selection(struct report *report, const struct query *query, bool has_samples,
                           bool hid_idle_waits)
{
    if (!has_samples && query_is_filtered(query))
        report_add_note(report, "No sample passes the filters.");
    if (hid_idle_waits)
        report_add_note(report, "Idle waits are left out; -group-by wait-kind shows them.");
}
