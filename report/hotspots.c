/* The flat profile: a row for each group that has time of its own. */
#include <stddef.h>

#include "common/text.h"
#include "report/ranking.h"
#include "report/report.h"

/* What each column of the table holds: a field, or one of these. */
enum {
    VALUE_SELF = FIELD_COUNT,
    VALUE_PERCENT,
    VALUE_TOTAL,
    MAX_COLUMNS,
};

struct layout {
    struct table *table;
    unsigned contents[MAX_COLUMNS];
};

static void add_column(struct layout *layout, unsigned content, struct column column)
{
    /* Keys share some details, and the first to bring one decides what it means. */
    array_for_each(earlier, &layout->table->columns)
        if (text_equals(earlier->id, column.id))
            column.audience &= ~earlier->audience;
    if (!column.audience)
        return;
    layout->contents[layout->table->columns.count] = content;
    table_add_columns(layout->table, &column, 1);
}

static void add_details(struct layout *layout, const struct group_key *key)
{
    for (size_t i = 0; i < MAX_KEY_DETAILS && key->details[i]; i++) {
        struct column column = field_column(key->details[i]);
        column.is_optional = true;
        add_column(layout, key->details[i], column);
    }
}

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

static void add_columns(struct layout *layout, const struct grouping *grouping)
{
    for (size_t i = 0; i < grouping->count; i++) {
        const struct group_key *key = &group_keys[grouping->keys[i]];
        add_column(layout, key->field, field_column(key->field));
        if (key->label)
            add_column(layout, key->label, field_column(key->label));
    }
    add_column(layout, VALUE_SELF, (struct column){"self", "CPU Time", .audience = IN_ALL});
    /* A line's file comes before a function's, which may be another. */
    if (grouping_has(grouping, KEY_SOURCE_LINE))
        add_details(layout, &group_keys[KEY_SOURCE_LINE]);
    for (size_t i = 0; i < grouping->count; i++)
        add_details(layout, &group_keys[grouping->keys[i]]);
    add_column(layout, VALUE_PERCENT,
               (struct column){"percent", "% of CPU Time", .audience = IN_ALL});
    if (has_totals(grouping))
        add_column(layout, VALUE_TOTAL, (struct column){"total", "Total Time", .audience = IN_ALL});
}

static void add_row(const struct layout *layout, struct describer *describer,
                    const struct profile *profile, const struct rank *rank)
{
    struct cell cells[MAX_COLUMNS];
    for (size_t i = 0; i < layout->table->columns.count; i++) {
        if (layout->contents[i] == VALUE_SELF)
            cells[i] = cell_seconds(rank->self);
        else if (layout->contents[i] == VALUE_PERCENT)
            cells[i] = cell_percent(rank->self, profile->total);
        else if (layout->contents[i] == VALUE_TOTAL)
            cells[i] = profile->has_stacks ? cell_seconds(rank->total) : EMPTY_CELL;
        else
            cells[i] = field_cell(describer, layout->contents[i], rank->subject);
    }
    table_add_row(layout->table, cells);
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
    static const struct column columns[] = {
        {"number", "Source Line", .audience = IN_DATA},
        {"self", "CPU Time", .audience = IN_DATA},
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
                                                cell_seconds(line->self)};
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
    struct table *table =
        report_add_table(report, "hotspots", is_by_function ? "function" : "group", NULL);
    report_describe_metric(table, profile);
    struct layout layout = {.table = table};
    add_columns(&layout, grouping);

    CLEANUP(ranking_deinit)
    struct ranking ranking = ranking_compute(profile, grouping, &report->describer);
    array_for_each(rank, &ranking)
        if (rank->self && (!query->limit || table->rows.count < query->limit))
            add_row(&layout, &report->describer, profile, rank);

    if (is_by_function) {
        table->columns.items[0].id = "name";
        add_lines(table, &report->describer, profile, ranking.items);
    }
    if (!profile->has_stacks && has_totals(grouping))
        report->note = "Stacks were not collected, so total times are unknown.";
}

const struct report_type report_hotspots = {
    .name = "hotspots",
    .help = "Functions, or other groups, by the CPU time spent in them.",
    .group_keys = ALL_KEYS,
    .by_default = {.keys = {KEY_FUNCTION}, .count = 1},
    .build = build,
};
