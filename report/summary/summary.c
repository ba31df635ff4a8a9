/* The summary: its sections in order, and the first of them. */
#include "report/summary/summary.h"

#include "common/text.h"
#include "result/vocabulary.h"

enum {
    DEFAULT_LIMIT = 10,
    /* Unless a limit is asked for, text goes on past this many rows only while they matter. */
    ALWAYS_SHOWN = 5,
    NOTABLE_PERCENT = 2,
};

static const struct column item_columns[] = {
    {"id", "Id", .audience = IN_CSV | IN_DATA, .role = ROLE_ID},
    {"name", "Name", .audience = IN_ALL, .role = ROLE_NAME},
    {"value", "Value", .audience = IN_ALL, .role = ROLE_VALUE},
    {"unit", "Unit", .audience = IN_DATA},
    {"percent", "Percent", .audience = IN_ALL, .role = ROLE_PERCENT},
    {"detail", "Detail", .audience = IN_ALL, .role = ROLE_DETAIL},
};

struct table *summary_add_section(struct summary *summary, const char *id, const char *title)
{
    struct table *section = report_add_table(summary->report, id, "item", title);
    section->layout = LAYOUT_ITEMS;
    table_add_columns(section, item_columns, COUNT_OF(item_columns));
    return section;
}

void section_add(struct table *section, struct item item)
{
    struct cell cells[COUNT_OF(item_columns)] = {
        cell_text(item.id), cell_text(item.name),   item.value, cell_text(cell_unit(item.value)),
        item.percent,       cell_text(item.detail),
    };
    struct row *row = table_add_row(section, cells);
    row->depth = item.depth;
    row->is_minor = item.is_minor;
}

bool summary_target_is(const struct summary *summary, const char *kind)
{
    const char *target = result_fact(summary->result, 0, FACT_TARGET);
    return text_equals(target ? target : "launch", kind);
}

size_t summary_list_length(const struct summary *summary)
{
    return summary->limit ? summary->limit : DEFAULT_LIMIT;
}

bool summary_is_minor_rank(const struct summary *summary, size_t row, uint64_t weight)
{
    return !summary->limit && row >= ALWAYS_SHOWN &&
           !is_at_least_percent(weight, summary->profile->total, NOTABLE_PERCENT);
}

static void add_overview(struct summary *summary)
{
    const struct run_times *times = &summary->times;
    uint64_t unsampled = times->cpu - times->sampled;
    uint64_t threads = MAX(result_count(summary->result, COUNT_THREADS),
                           result_row_count(summary->result, TABLE_THREADS) - 1);
    const struct item items[] = {
        {"elapsed-time", "Elapsed Time", .value = cell_seconds(times->elapsed)},
        {"cpu-time", "CPU Time", .value = cell_seconds(times->cpu)},
        {"sampled-time", "Sampled", cell_seconds(times->sampled), .depth = 1,
         .is_minor = !unsampled},
        {"unsampled-time", "Unsampled", cell_seconds(unsampled),
         .detail = unsampled ? "in no table; see Collection Quality" : NULL, .depth = 1,
         .is_minor = !unsampled},
        {"thread-count", "Total Thread Count", .value = cell_number(CELL_COUNT, threads)},
        {"paused-time", "Paused Time", .value = cell_seconds(times->paused)},
    };
    struct table *section = summary_add_section(summary, "overview", NULL);
    for (size_t i = 0; i < COUNT_OF(items); i++)
        section_add(section, items[i]);
}

static void build(struct report *report, const struct profile *profile, const struct query *query)
{
    struct summary summary = {
        .report = report,
        .describer = &report->describer,
        .result = profile->result,
        .profile = profile,
        .times = run_times_compute(profile),
        .split = activity_split_compute(profile),
        .limit = query->limit,
    };
    add_overview(&summary);
    summary_add_functions(&summary);
    summary_add_totals(&summary);
    summary_add_split(&summary);
    summary_add_marks(&summary);
    summary_add_quality(&summary);
    summary_add_platform(&summary);
    summary_add_advice(&summary);
}

const struct report_type report_summary = {
    .name = "summary",
    .help = "The run on one page: its times, top functions, quality and platform.",
    .by_default = {.keys = {KEY_THREAD_KIND, KEY_PROCESS, KEY_TASK}, .count = 3},
    .build = build,
};
