/* The flat profile: a row for each group that has time of its own. */
#include <stddef.h>

#include "report/ranking.h"
#include "report/report.h"
#include "report/use_columns.h"

enum {
    VALUE_SELF,
    VALUE_OCCURRENCES,
    VALUE_PERCENT,
    VALUE_CUMULATIVE,
    VALUE_TOTAL,
    VALUE_USES,
    VALUE_COUNT = VALUE_USES + USE_COUNT,
};

#define LOOK_AHEAD ((size_t)3)

static bool has_totals(const struct grouping *grouping)
{
    bool has_frame_key = false;
    for (size_t i = 0; i < grouping->count; i++) {
        if (group_keys[grouping->keys[i]].is_leaf_only)
            return false;
        has_frame_key |= group_keys[grouping->keys[i]].scope == SCOPE_FRAME;
    }
    return has_frame_key;
}

static void add_value(struct sheet *sheet, size_t index, const char *id, const char *title)
{
    sheet_add_value(sheet, index, (struct column){id, title, .audience = IN_ALL});
}

static void add_columns(struct sheet *sheet, const struct profile *profile,
                        const struct query *query)
{
    const struct metric *metric = &profile->metric;
    sheet_add_keys(sheet, &query->grouping);
    add_value(sheet, VALUE_SELF, "self", metric->title);
    use_columns_add(sheet, VALUE_USES, profile);
    if (profile->has_counts)
        add_value(sheet, VALUE_OCCURRENCES, "count", metric->count_title);
    sheet_add_details(sheet, &query->grouping, IN_ALL);
    add_value(sheet, VALUE_PERCENT, "percent",
              describer_format(sheet->describer, "%% of %s", metric->title));
    if (query->cumulative_percent > 0)
        add_value(sheet, VALUE_CUMULATIVE, "cumulative-percent", "Cumulative Percent");
    if (has_totals(&query->grouping))
        add_value(sheet, VALUE_TOTAL, "total", metric->total_title);
}

/* Ranks are in no order in memory, and a name is three steps away from its frame. */
static ONLY_PREFETCHES void prefetch_names(const struct result *result, const struct rank *rank,
                                           size_t left)
{
    if (left <= 3 * LOOK_AHEAD)
        return;
    __builtin_prefetch(result_frame(result, rank[3 * LOOK_AHEAD].subject.frame));
    __builtin_prefetch(frame_function(result, rank[2 * LOOK_AHEAD].subject.frame));
    const struct function_row *function = frame_function(result, rank[LOOK_AHEAD].subject.frame);
    __builtin_prefetch(result_string(result, function->name));
    __builtin_prefetch(result_string(result, function->full_name));
}

static void add_rows(struct sheet *sheet, const struct profile *profile,
                     const struct ranking *ranking)
{
    uint64_t sum = 0;
    array_for_each(rank, ranking) {
        prefetch_names(profile->result, rank, ranking->items + ranking->count - rank);
        sum += rank->self;
        struct cell values[VALUE_COUNT] = {
            [VALUE_SELF] = metric_cell(&profile->metric, rank->self),
            [VALUE_OCCURRENCES] = cell_number(CELL_COUNT, rank->count),
            [VALUE_PERCENT] = cell_percent(rank->self, profile->total),
            [VALUE_CUMULATIVE] = cell_percent(sum, profile->total),
            [VALUE_TOTAL] =
                profile->has_stacks ? metric_cell(&profile->metric, rank->total) : EMPTY_CELL,
        };
        use_columns_fill(values + VALUE_USES, rank->by_use);
        sheet_add_row(sheet, &rank->subject, values);
    }
}

struct line_sum {
    uint32_t row; /* plus 1 */
    uint32_t number;
    uint32_t file;
    uint32_t frame;
    uint64_t self;
};

static int compare_lines(const void *left, const void *right)
{
    const struct line_sum *a = left, *b = right;
    if (a->row != b->row)
        return COMPARE(a->row, b->row);
    if (a->self != b->self)
        return COMPARE(b->self, a->self);
    return a->number != b->number ? COMPARE(a->number, b->number) : COMPARE(a->file, b->file);
}

static void sum_lines(struct row_table *lines, const struct profile *profile,
                      const struct rank *ranks, size_t rank_count)
{
    const struct result *result = profile->result;
    AUTO_FREE uint32_t *row_of_function =
        alloc_zeroed(result_row_count(result, TABLE_FUNCTIONS), sizeof(uint32_t));
    for (uint32_t i = 0; i < rank_count; i++)
        row_of_function[result_frame(result, ranks[i].subject.frame)->function] = i + 1;

    array_for_each(weight, &profile->weights) {
        uint32_t id = result_stack(result, weight->stack)->frame;
        const struct frame_row *frame = result_frame(result, id);
        struct line_sum key = {row_of_function[frame->function], frame->line,
                               frame_line_file(result, id), .frame = id};
        if (!key.row || !key.number)
            continue;
        uint32_t line = row_table_intern(lines, &key);
        ((struct line_sum *)row_table_at(lines, line))->self += weight->weight;
    }
}

/* Gives each function its lines, the hottest first. */
static void add_lines(struct table *table, struct describer *describer,
                      const struct profile *profile, const struct rank *ranks)
{
    const struct column columns[] = {
        {"number", "Source Line", .audience = IN_DATA},
        {"self", profile->metric.title, .audience = IN_DATA},
        {"file", "Source File", .audience = IN_DATA},
        {"path", "Source Path", .audience = IN_DATA},
    };
    table->details = table_create("lines", "line", NULL);
    table_add_columns(table->details, columns, COUNT_OF(columns));

    CLEANUP(row_table_deinit) struct row_table lines;
    row_table_init(&lines, sizeof(struct line_sum), offsetof(struct line_sum, frame));
    sum_lines(&lines, profile, ranks, table->rows.count);
    qsort(lines.rows, lines.count, sizeof(struct line_sum), compare_lines);

    for (uint32_t id = 1; id < lines.count; id++) {
        const struct line_sum *line = row_table_at(&lines, id);
        struct row *row = &table->rows.items[line->row - 1];
        if (row->detail_count++ == 0)
            row->first_detail = table->details->rows.count;

        struct cell cells[COUNT_OF(columns)] = {cell_number(CELL_INTEGER, line->number),
                                                metric_cell(&profile->metric, line->self)};
        if (line->file != frame_function(profile->result, line->frame)->file) {
            struct subject subject = {.frame = line->frame};
            cells[2] = field_cell(describer, FIELD_LINE_FILE, subject);
            cells[3] = field_cell(describer, FIELD_LINE_PATH, subject);
        }
        table_add_row(table->details, cells);
    }
}

static void build(struct report *report, const struct profile *profile, const struct query *query)
{
    const struct grouping *grouping = &query->grouping;
    bool is_by_function = grouping->count == 1 && grouping->keys[0] == KEY_FUNCTION;
    CLEANUP(sheet_deinit)
    struct sheet sheet = report_add_sheet(report, is_by_function ? "function" : "group", profile);
    add_columns(&sheet, profile, query);

    CLEANUP(ranking_deinit)
    struct ranking ranking = ranking_compute_top(profile, query, &report->describer);
    add_rows(&sheet, profile, &ranking);

    if (is_by_function) {
        sheet.table->columns.items[0].id = sheet.table->columns.items[1].id = "name";
        if (!query->is_only_for_text)
            add_lines(sheet.table, &report->describer, profile, ranking.items);
    }
    if (!profile->has_stacks && has_totals(grouping))
        report_add_note(report, "Stacks were not collected, so total times are unknown.");
}

const struct report_type report_hotspots = {
    .name = "hotspots",
    .help = "Functions, or other groups, by the time spent in them or by another metric.",
    .group_keys = ALL_KEYS,
    .by_default = {.keys = {KEY_FUNCTION}, .count = 1},
    .abilities = CAN_SORT | IS_RANKING | CAN_CUT_AT_SHARE | CAN_COMPARE | SHOWS_CPU_USE,
    .build = build,
};
