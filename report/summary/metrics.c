/* What a result holds besides CPU time: the total of each metric, and its heaviest sources. */
#include <inttypes.h>

#include "common/text.h"
#include "report/events.h"
#include "report/ranking.h"
#include "report/summary/summary.h"

static void sum_by_metric(void *totals, const struct sample_row *samples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)totals)[samples[i].metric] += samples[i].weight;
}

static uint64_t total_of(const struct metric *metric, const struct result *result,
                         const uint64_t *totals)
{
    uint64_t total = 0;
    for (uint32_t id = 1; id < result_row_count(result, TABLE_METRICS); id++)
        total += metric_includes(metric, result, id) ? totals[id] : 0;
    return total;
}

static const char *describe_event(struct describer *describer, const struct event *event)
{
    if (!event->period)
        return NULL;
    const char *period = describer_format(describer, "sa=%" PRIu64, event->period);
    return event->counted_percent ? describer_format(describer, "%s; counted %s%% of the time",
                                                     period, event->counted_percent)
                                  : period;
}

static void add_events(struct summary *summary, struct table *section, const uint64_t *totals)
{
    CLEANUP(event_list_deinit) struct event_list events = event_list_of(summary->result);
    AUTO_FREE uint64_t *weights = alloc_zeroed(events.count, sizeof(uint64_t));
    for (size_t i = 0; i < events.count; i++) {
        const struct event *event = &events.items[i];
        weights[i] = total_of(&event->metric, summary->result, totals);
        section_add(section, (struct item){event->metric.name, event->metric.title,
                                           event_cell(event, weights[i]),
                                           .detail = describe_event(summary->describer, event)});
    }
    for (const struct rate *rate = rates; rate < rates + RATE_COUNT; rate++) {
        struct cell value = rate_cell(rate, &events, weights);
        if (value.type == CELL_PERCENT)
            section_add(section, (struct item){rate->id, rate->title, .percent = value});
        else if (value.type != CELL_EMPTY)
            section_add(section, (struct item){rate->id, rate->title, .value = value});
    }
}

bool summary_add_metrics(struct summary *summary, struct error *error)
{
    const struct result *result = summary->result;
    CLEANUP(metric_list_deinit) struct metric_list metrics = metric_list_of(result);
    AUTO_FREE uint64_t *totals =
        alloc_zeroed(result_row_count(result, TABLE_METRICS), sizeof(uint64_t));
    bool is_plain = metrics.count == 1 && summary->has_cpu_time;
    if (is_plain && !query_is_filtered(summary->query))
        return true;

    struct query query = *summary->query;
    query.takes_all_metrics = true;
    CLEANUP(selection_deinit) struct selection selection;
    if (!selection_init(&selection, result, &query, error) ||
        !selection_scan(&selection, sum_by_metric, totals, error))
        return false;

    struct table *section = summary_add_section(
        summary, "metrics",
        query_is_filtered(&query) ? "Totals of the Filtered Samples" : "Totals of the Samples");
    array_for_each(metric, &metrics) {
        bool lacks_idle = selection.hid_idle_waits && text_equals(metric->name, METRIC_WAIT_TIME);
        if (!metric->is_event && !text_equals(metric->name, METRIC_WALL_TIME))
            section_add(section,
                        (struct item){metric->name, metric->title,
                                      metric_cell(metric, total_of(metric, result, totals)),
                                      .detail = lacks_idle ? "without idle waits" : NULL});
    }
    add_events(summary, section, totals);
    return true;
}

/* Waits, allocations and I/O all end in the same few system functions, so lists skip those. */
static const struct source_list {
    const char *id;
    const char *title;
    const char *metric;
    enum key_id key;
    enum wait_kind wait; /* the only kind that counts, if any */
    bool skips_system;
} lists[] = {
    {"top-running", "Top Hotspots by CPU Time", METRIC_CPU_TIME, .key = KEY_FUNCTION},
    {"wait-kinds", "Wait Time by Kind", METRIC_WAIT_TIME, .key = KEY_WAIT_KIND},
    {"top-waiting", "Top Waiting Functions", METRIC_WAIT_TIME, KEY_FUNCTION, .skips_system = true},
    {"top-sync-objects", "Top Locks", METRIC_WAIT_TIME, KEY_SYNC_OBJECT, .wait = WAIT_LOCK},
    {"top-files-waited", "Top Files by Wait Time", METRIC_WAIT_TIME, KEY_FILE, .wait = WAIT_IO},
    {"top-files-read", "Top Files Read", METRIC_READ, .key = KEY_FILE},
    {"top-files-written", "Top Files Written", METRIC_WRITTEN, .key = KEY_FILE},
    {"top-allocating", "Top Allocating Functions", METRIC_ALLOCATED, KEY_FUNCTION,
     .skips_system = true},
    {"top-object-types", "Top Allocated Types", METRIC_ALLOCATED, .key = KEY_OBJECT_TYPE},
    {"top-live", "Top Functions by Live Memory", METRIC_LIVE, KEY_FUNCTION, .skips_system = true},
};

static struct sheet start_list(struct summary *summary, const struct source_list *list,
                               const struct profile *profile)
{
    struct table *table = report_add_table(summary->report, list->id, "group", list->title);
    report_describe_metric(table, profile);
    struct sheet sheet = {table, .describer = summary->describer};
    struct grouping grouping = grouping_by(list->key);
    sheet_add_keys(&sheet, &grouping);
    table->columns.items[0].role = ROLE_NAME;
    const struct column columns[] = {
        {"self", profile->metric.title, IN_ALL, .role = ROLE_VALUE},
        {"percent", "Share", IN_ALL, .role = ROLE_PERCENT},
        {"count", profile->metric.count_title, .audience = profile->has_counts ? IN_ALL : 0},
    };
    sheet_add_values(&sheet, columns, COUNT_OF(columns));
    return sheet;
}

static bool add_list(struct summary *summary, const struct source_list *list, struct error *error)
{
    struct query query = *summary->query;
    query.metric = list->metric;
    query.grouping = (struct grouping){{list->key, KEY_WAIT_KIND}, .count = list->wait ? 2 : 1};
    if (list->skips_system && query.call_stack_mode == CALL_STACK_ALL &&
        summary->profile->has_stacks)
        query.call_stack_mode = CALL_STACK_USER_ONLY;
    CLEANUP(profile_deinit) struct profile profile;
    if (!profile_init(&profile, summary->result, &query, error))
        return false;
    CLEANUP(ranking_deinit)
    struct ranking ranking = ranking_compute(&profile, &query.grouping, summary->describer);
    array_for_each(rank, &ranking) {
        if (rank->subject.traits.wait != list->wait && list->wait) {
            profile.total -= rank->self;
            rank->self = 0;
        }
    }

    CLEANUP(sheet_deinit) struct sheet sheet = start_list(summary, list, &profile);
    array_for_each(rank, &ranking) {
        size_t row = sheet.table->rows.count;
        const struct cell values[] = {metric_cell(&profile.metric, rank->self),
                                      cell_percent(rank->self, profile.total),
                                      cell_number(CELL_COUNT, rank->count)};
        if (rank->self && row < summary_list_length(summary))
            sheet_add_row(&sheet, &rank->subject, values)->is_minor =
                summary_is_minor_rank(summary, row, rank->self, profile.total);
    }
    return true;
}

bool summary_add_sources(struct summary *summary, struct error *error)
{
    for (const struct source_list *list = lists; list < lists + COUNT_OF(lists); list++) {
        bool is_shown_already = text_equals(list->metric, METRIC_CPU_TIME) &&
                                text_equals(summary->profile->metric.name, METRIC_CPU_TIME);
        if (!is_shown_already && result_has_metric(summary->result, list->metric) &&
            !add_list(summary, list, error))
            return false;
    }
    return true;
}
