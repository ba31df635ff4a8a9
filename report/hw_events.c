/* The flat profile of all events side by side. */
#include <stddef.h>

#include "report/events.h"
#include "report/ranking.h"
#include "report/report.h"

struct group {
    uint64_t identity[KEY_COUNT + 1]; /* the last is 1, so that no group is the table's row 0 */
    struct subject subject;
};

/* Groups come in the order of the event that ranks them, and then of the others. */
struct event_sums {
    struct event_list events;
    struct row_table groups;
    ARRAY(uint64_t) weights; /* by group, then by event */
    struct profile ranked;   /* only its metric and total */
};

static bool find_ranking_event(const struct event_list *events, const struct result *result,
                               const char *name, size_t *index, struct error *error)
{
    if (!events->count) {
        error_usage(error, "%s has no events", result->path);
        return error_hint(error, "collect with -collect-with runsa or -collect uarch-exploration");
    }
    struct metric named = events->items[0].metric;
    if (name && !metric_find(result, name, &named, error))
        return false;
    for (*index = 0; *index < events->count; ++*index)
        if (events->items[*index].metric.name == named.name)
            return true;
    return error_usage(error, "hw-events is ranked by an event, and %s is none", named.name);
}

static bool add_event(struct event_sums *sums, size_t event, struct describer *describer,
                      struct query query, struct error *error)
{
    query.metric = sums->events.items[event].metric.name;
    CLEANUP(profile_deinit) struct profile profile;
    if (!profile_init(&profile, describer->result, &query, error))
        return false;
    if (!sums->ranked.metric.name)
        sums->ranked = (struct profile){.metric = profile.metric, .total = profile.total};

    query.limit = 0;
    CLEANUP(ranking_deinit)
    struct ranking ranking = ranking_compute_top(&profile, &query, describer);
    array_for_each(rank, &ranking) {
        struct group group = {.identity = {[KEY_COUNT] = 1}, .subject = rank->subject};
        for (size_t i = 0; i < query.grouping.count; i++)
            group.identity[i] =
                group_key_identify(query.grouping.keys[i], profile.result, rank->subject);
        size_t id = row_table_intern(&sums->groups, &group);
        while (sums->weights.count < sums->groups.count * sums->events.count)
            array_push(&sums->weights, 0);
        sums->weights.items[id * sums->events.count + event] = rank->self;
    }
    return true;
}

/* An event's name cannot be that of an XML attribute, so JSON and XML nest them in the row. */
static void add_columns(struct sheet *sheet, const struct event_list *events,
                        const struct grouping *grouping)
{
    static const struct column details[] = {{"name", "Event", .audience = IN_DATA},
                                            {"self", "Count", .audience = IN_DATA}};
    sheet->table->details = table_create("events", "event", NULL);
    table_add_columns(sheet->table->details, details, COUNT_OF(details));

    sheet_add_keys(sheet, grouping);
    for (size_t i = 0; i < events->count; i++) {
        const char *name = events->items[i].metric.name;
        const char *title = describer_format(sheet->describer, "Hardware Event Count:%s", name);
        sheet_add_value(sheet, i, (struct column){title, title, .audience = IN_CSV});
        /* Where room is short, rates say more than counts. */
        sheet_add_value(
            sheet, i,
            (struct column){title, title, IN_TEXT, .is_optional = i > 0, .heading = name});
    }
    for (size_t i = 0; i < RATE_COUNT; i++)
        if (rate_applies(&rates[i], events))
            sheet_add_value(sheet, events->count + i,
                            (struct column){rates[i].id, rates[i].title, .audience = IN_ALL});
    sheet_add_details(sheet, grouping, IN_ALL);
}

static void add_table(struct report *report, const struct event_sums *sums,
                      const struct query *query)
{
    CLEANUP(sheet_deinit) struct sheet sheet = report_add_sheet(report, "counts", &sums->ranked);
    add_columns(&sheet, &sums->events, &query->grouping);
    struct table *details = sheet.table->details;
    size_t count = sums->events.count;
    AUTO_FREE struct cell *values = alloc_zeroed(count + RATE_COUNT, sizeof(struct cell));
    for (size_t id = 1; id < sums->groups.count && (!query->limit || id <= query->limit); id++) {
        const uint64_t *weights = sums->weights.items + id * count;
        for (size_t i = 0; i < count; i++) {
            const struct event *event = &sums->events.items[i];
            values[i] = event_cell(event, weights[i]);
            table_add_row(details, (struct cell[]){cell_text(event->metric.name), values[i]});
        }
        for (size_t i = 0; i < RATE_COUNT; i++)
            values[count + i] = rate_cell(&rates[i], &sums->events, weights);
        const struct group *group = row_table_at(&sums->groups, id);
        struct row *row = sheet_add_row(&sheet, &group->subject, values);
        row->first_detail = details->rows.count - count;
        row->detail_count = count;
    }
    report_note_selection(report, query, sheet.table->rows.count, false);
}

static bool gather(struct report *report, const struct result *result, const struct query *query,
                   struct error *error)
{
    struct event_sums sums = {.events = event_list_of(result)};
    row_table_init(&sums.groups, sizeof(struct group), offsetof(struct group, subject));
    size_t first = 0;
    bool is_read = find_ranking_event(&sums.events, result, query->metric, &first, error);
    for (size_t i = 0; is_read && i < sums.events.count; i++)
        is_read =
            add_event(&sums, (first + i) % sums.events.count, &report->describer, *query, error);
    if (is_read)
        add_table(report, &sums, query);
    event_list_deinit(&sums.events);
    row_table_deinit(&sums.groups);
    array_deinit(&sums.weights);
    return is_read;
}

const struct report_type report_hw_events = {
    .name = "hw-events",
    .help = "Functions, or other groups, with a column for each event.",
    .group_keys = ALL_KEYS,
    .by_default = {.keys = {KEY_FUNCTION}, .count = 1},
    .abilities = CAN_SORT | IS_RANKING,
    .gather = gather,
};
