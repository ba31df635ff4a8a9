/* The call tree, as a flat list of rows with a depth: no reader has to nest as deep as a stack. */
#include "report/call_tree.h"
#include "report/report.h"

enum {
    VALUE_NAME,
    VALUE_LABEL,
    VALUE_DEPTH,
    VALUE_PERCENT,
    VALUE_SELF,
    VALUE_TOTAL,
    VALUE_OCCURRENCES,
    VALUE_COUNT,
};

struct builder {
    const struct profile *profile;
    struct describer *describer;
    struct call_tree tree;
    struct sheet sheet;
    unsigned audience; /* of the columns to fill */
};

static bool is_function(const struct builder *builder, const struct call_node *node)
{
    return node->depth > builder->tree.levels.count;
}

static struct cell node_name(struct builder *builder, const struct call_node *node,
                             enum field function_field)
{
    struct subject subject = subject_of(node->origin, node->vote.frame);
    if (is_function(builder, node))
        return field_cell(builder->describer, function_field, subject);
    if (!node->depth)
        return cell_text("Total");
    enum key_id level = builder->tree.levels.keys[node->depth - 1];
    return field_cell(builder->describer, group_keys[level].field, subject);
}

static int heaviest_first(void *context, const struct call_node *a, const struct call_node *b)
{
    if (a->total != b->total)
        return COMPARE(b->total, a->total);
    return cell_compare(node_name(context, a, FIELD_FUNCTION_LABEL),
                        node_name(context, b, FIELD_FUNCTION_LABEL));
}

static void add_columns(struct builder *builder)
{
    const struct metric *metric = &builder->profile->metric;
    const char *total = describer_format(builder->describer, "%s:Total", metric->title);
    const char *self = describer_format(builder->describer, "%s:Self", metric->title);
    struct column columns[VALUE_COUNT] = {
        [VALUE_NAME] = {"name", "Function Stack", IN_CSV | IN_DATA, .is_key = true},
        [VALUE_LABEL] = {"name", "Function Stack", IN_TEXT, .is_key = true},
        [VALUE_DEPTH] = {"depth", "Depth", IN_DATA, .is_key = true},
        [VALUE_PERCENT] = {"percent", total, .audience = IN_ALL},
        [VALUE_SELF] = {"self", self, .audience = IN_ALL},
        [VALUE_TOTAL] = {"total", metric->total_title, .audience = IN_DATA},
        [VALUE_OCCURRENCES] = {"count", metric->count_title,
                               .audience = builder->profile->has_counts ? IN_ALL : 0},
    };
    for (size_t i = 0; i < VALUE_COUNT; i++)
        columns[i].audience &= builder->audience;
    sheet_add_values(&builder->sheet, columns, VALUE_COUNT);
    /* Text needs the room. */
    sheet_add_function_details(&builder->sheet, builder->audience & ~IN_TEXT);
}

static void add_row(struct builder *builder, const struct call_node *node)
{
    const struct profile *profile = builder->profile;
    const struct cell values[VALUE_COUNT] = {
        [VALUE_NAME] =
            builder->audience == IN_TEXT ? EMPTY_CELL : node_name(builder, node, FIELD_FUNCTION),
        [VALUE_LABEL] = node_name(builder, node, FIELD_FUNCTION_LABEL),
        [VALUE_DEPTH] = cell_number(CELL_INTEGER, node->depth),
        [VALUE_PERCENT] = cell_percent(node->total, profile->total),
        [VALUE_SELF] = metric_cell(&profile->metric, node->self),
        [VALUE_TOTAL] = metric_cell(&profile->metric, node->total),
        [VALUE_OCCURRENCES] = cell_number(CELL_COUNT, node->count),
    };
    struct subject subject = subject_of(node->origin, node->vote.frame);
    sheet_add_row(&builder->sheet, is_function(builder, node) ? &subject : NULL, values)->depth =
        node->depth;
}

static void build(struct report *report, const struct profile *profile, const struct query *query)
{
    struct builder builder = {
        .profile = profile,
        .describer = &report->describer,
        .sheet = report_add_sheet(report, "node", profile),
        .audience = query->is_only_for_text ? IN_TEXT : IN_ALL,
    };
    add_columns(&builder);
    call_tree_init_by_function(&builder.tree, profile, &query->grouping);

    AUTO_FREE uint32_t *order = call_tree_flatten(&builder.tree, heaviest_first, &builder);
    size_t count = call_tree_keep_heaviest(&builder.tree, order, query->limit);
    struct table *table = builder.sheet.table;
    array_reserve(&table->rows, count);
    array_reserve(&table->cells, count * table->columns.count);
    for (size_t i = 0; i < count; i++)
        add_row(&builder, call_tree_node(&builder.tree, order[i]));
    call_tree_deinit(&builder.tree);
    sheet_deinit(&builder.sheet);
    report_note_missing_callers(report, profile);
}

const struct report_type report_top_down = {
    .name = "top-down",
    .help = "The call tree, from the threads' roots down to where the time was spent.",
    .group_keys = ORIGIN_KEYS | KEY_BIT(KEY_FUNCTION),
    .abilities = CAN_SORT | CAN_COMPARE,
    .build = build,
};
