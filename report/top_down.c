/* The call tree, as a flat list of rows with a depth: no reader has to nest as deep as a stack. */
#include "report/call_tree.h"
#include "report/report.h"

enum {
    COLUMN_NAME,
    COLUMN_LABEL,
    COLUMN_DEPTH,
    COLUMN_PERCENT,
    COLUMN_SELF,
    COLUMN_TOTAL,
    FIRST_DETAIL,
};

static const struct column columns[FIRST_DETAIL] = {
    [COLUMN_NAME] = {"name", "Function Stack", .audience = IN_CSV | IN_DATA},
    [COLUMN_LABEL] = {"name", "Function Stack", .audience = IN_TEXT},
    [COLUMN_DEPTH] = {"depth", "Depth", .audience = IN_DATA},
    [COLUMN_PERCENT] = {"percent", "CPU Time:Total", .audience = IN_ALL},
    [COLUMN_SELF] = {"self", "CPU Time:Self", .audience = IN_ALL},
    [COLUMN_TOTAL] = {"total", "Total Time", .audience = IN_DATA},
};

static const enum field details[] = {FIELD_MODULE, FIELD_FULL_NAME, FIELD_KIND,
                                     FIELD_FILE,   FIELD_PATH,      FIELD_START_ADDRESS};

struct builder {
    struct describer *describer;
    struct call_tree tree;
    struct table *table;
};

static uint64_t identify_origin(void *context, enum key_id level, struct origin origin)
{
    const struct builder *builder = context;
    return group_key_identify(level, builder->describer->result, subject_of(origin, 0));
}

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

static void add_columns(struct table *table)
{
    table_add_columns(table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        struct column column = field_column(details[i]);
        column.is_optional = true;
        if (details[i] != FIELD_MODULE)
            column.audience &= ~IN_TEXT; /* the tree needs the room */
        table_add_columns(table, &column, 1);
    }
}

static void add_row(struct builder *builder, const struct call_node *node)
{
    struct cell cells[FIRST_DETAIL + COUNT_OF(details)] = {
        [COLUMN_NAME] = node_name(builder, node, FIELD_FUNCTION),
        [COLUMN_LABEL] = node_name(builder, node, FIELD_FUNCTION_LABEL),
        [COLUMN_DEPTH] = cell_number(CELL_INTEGER, node->depth),
        [COLUMN_PERCENT] = cell_percent(node->total, call_tree_node(&builder->tree, 0)->total),
        [COLUMN_SELF] = cell_seconds(node->self),
        [COLUMN_TOTAL] = cell_seconds(node->total),
    };
    struct subject subject = subject_of(node->origin, node->vote.frame);
    for (size_t i = 0; is_function(builder, node) && i < COUNT_OF(details); i++)
        cells[FIRST_DETAIL + i] = field_cell(builder->describer, details[i], subject);
    table_add_row(builder->table, cells)->depth = node->depth;
}

/* A limit keeps the heaviest nodes, which form a tree again: those above a total, and some at it.
 */
struct cut {
    uint64_t total;
    size_t ties;
};

static int largest_first(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

static struct cut find_cut(const struct call_tree *tree, size_t limit)
{
    size_t count = tree->nodes.count;
    if (!limit || limit >= count)
        return (struct cut){.ties = count};
    AUTO_FREE uint64_t *totals = alloc_zeroed(count, sizeof(uint64_t));
    for (uint32_t id = 0; id < count; id++)
        totals[id] = call_tree_node(tree, id)->total;
    qsort(totals, count, sizeof(*totals), largest_first);

    struct cut cut = {.total = totals[limit - 1]};
    for (size_t i = 0; i < limit; i++)
        cut.ties += totals[i] == cut.total;
    return cut;
}

static void build(struct report *report, const struct profile *profile, const struct query *query)
{
    struct builder builder = {
        .describer = &report->describer,
        .table = report_add_table(report, "top-down", "node", NULL),
    };
    report_describe_metric(builder.table, profile);
    add_columns(builder.table);

    struct grouping by_function = grouping_by(KEY_FUNCTION);
    CLEANUP(partition_deinit)
    struct partition functions = grouping_partition(&by_function, profile->result, SCOPE_FRAME);
    struct call_tree_keys keys = {identify_origin, functions.group_of, &builder};
    call_tree_init(&builder.tree, profile, &query->grouping, &keys);

    AUTO_FREE uint32_t *order = call_tree_flatten(&builder.tree, heaviest_first, &builder);
    struct cut cut = find_cut(&builder.tree, query->limit);
    for (size_t i = 0; i < builder.tree.nodes.count; i++) {
        const struct call_node *node = call_tree_node(&builder.tree, order[i]);
        if (node->total < cut.total || (node->total == cut.total && !cut.ties))
            continue;
        cut.ties -= node->total == cut.total;
        add_row(&builder, node);
    }
    call_tree_deinit(&builder.tree);

    if (!profile->has_stacks)
        report->note = "Stacks were not collected, so this tree shows no callers but those that a "
                       "function was inlined into.";
}

const struct report_type report_top_down = {
    .name = "top-down",
    .help = "The call tree, from the threads' roots down to where the time was spent.",
    .group_keys = ORIGIN_KEYS | KEY_BIT(KEY_FUNCTION),
    .build = build,
};
