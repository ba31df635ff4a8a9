/* The summary: its sections in order, and the first of them. */
#include "report/summary/summary.h"

#include "common/text.h"
#include "report/use_columns.h"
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

bool summary_is_minor_rank(const struct summary *summary, size_t row, uint64_t weight,
                           uint64_t whole)
{
    return !summary->limit && row >= ALWAYS_SHOWN &&
           !is_at_least_percent(weight, whole, NOTABLE_PERCENT);
}

static struct item describe_use(const struct summary *summary, enum cpu_use use)
{
    const struct profile *profile = summary->profile;
    uint64_t weight = summary->has_cpu_time ? profile->by_use[use] : 0;
    bool is_notable = summary->has_cpu_time &&
                      (use_is_notable(profile, USE_SPIN) || use_is_notable(profile, USE_OVERHEAD));
    return (struct item){use_names[use].id,    use_names[use].title,
                         cell_seconds(weight), cell_percent(weight, summary->times.sampled),
                         .depth = 1,           .is_minor = !is_notable};
}

static void add_overview(struct summary *summary)
{
    const struct run_times *times = &summary->times;
    uint64_t unsampled = times->cpu - times->sampled;
    bool has_gap = unsampled && summary->has_cpu_time;
    uint64_t threads = MAX(result_count(summary->result, COUNT_THREADS),
                           result_row_count(summary->result, TABLE_THREADS) - 1);
    const struct item items[] = {
        {"elapsed-time", "Elapsed Time", .value = cell_seconds(times->elapsed)},
        {"cpu-time", "CPU Time", cell_seconds(times->cpu),
         .is_minor = !summary->has_cpu_time && !times->cpu},
        describe_use(summary, USE_EFFECTIVE),
        describe_use(summary, USE_SPIN),
        describe_use(summary, USE_OVERHEAD),
        {"sampled-time", "Sampled", cell_seconds(times->sampled), .depth = 1, .is_minor = !has_gap},
        {"unsampled-time", "Unsampled", cell_seconds(unsampled),
         .detail = has_gap ? "in no table; see Collection Quality" : NULL, .depth = 1,
         .is_minor = !has_gap},
        {"thread-count", "Total Thread Count", .value = cell_number(CELL_COUNT, threads)},
        {"paused-time", "Paused Time", .value = cell_seconds(times->paused)},
    };
    struct table *section = summary_add_section(summary, "overview", NULL);
    for (size_t i = 0; i < COUNT_OF(items); i++)
        section_add(section, items[i]);
}

/* The lists show what the query selects. The other sections are about the whole run. */
static bool add_sections(struct summary *selected, struct summary *run, struct error *error)
{
    add_overview(run);
    summary_add_job(run);
    if (!summary_add_metrics(selected, error))
        return false;
    summary_add_functions(selected);
    if (!summary_add_sources(selected, error))
        return false;
    summary_add_totals(selected);
    summary_add_split(selected);
    summary_add_readings(run);
    summary_add_threads(run);
    summary_add_marks(run);
    summary_add_quality(run);
    summary_add_platform(run);
    summary_add_advice(run);
    return true;
}

static bool gather(struct report *report, const struct result *result, const struct query *query,
                   struct error *error)
{
    CLEANUP(profile_deinit) struct profile profile;
    if (!profile_init(&profile, result, query, error))
        return false;
    struct summary selected = {
        .report = report,
        .describer = &report->describer,
        .result = result,
        .query = query,
        .profile = &profile,
        .has_cpu_time = result_has_metric(result, METRIC_CPU_TIME),
        .split = activity_split_compute(&profile),
        .limit = query->limit,
    };

    struct summary run = selected;
    struct query all = {run.has_cpu_time ? METRIC_CPU_TIME : profile.metric.name,
                        .tells_uses_apart = true, .grouping = query->grouping};
    CLEANUP(profile_deinit) struct profile whole = {0};
    if (query_is_filtered(query) || query->call_stack_mode != CALL_STACK_ALL ||
        !text_equals(all.metric, profile.metric.name)) {
        if (!profile_init(&whole, result, &all, error))
            return false;
        run.profile = &whole;
        run.split = activity_split_compute(&whole);
    }
    selected.times = run.times = run_times_compute(run.profile);

    if (query_is_filtered(query))
        report_add_note(report, "The overview, quality and advice are of the whole run.");
    report_note_selection(report, query, profile.sample_count, profile.hid_idle_waits);
    return add_sections(&selected, &run, error);
}

const struct report_type report_summary = {
    .name = "summary",
    .help = "The run on one page: its times, top functions, quality and platform.",
    .by_default = {.keys = {KEY_THREAD_KIND, KEY_PROCESS, KEY_TASK}, .count = 3},
    .abilities = SHOWS_CPU_USE,
    .gather = gather,
};
