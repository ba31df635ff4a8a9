/* The call graph as gprof prints it: each function between its callers and its callees. */
#include <stddef.h>

#include "report/call_tree.h"
#include "report/ranking.h"
#include "report/report.h"

enum {
    VALUE_INDEX_LABEL,
    VALUE_PERCENT,
    VALUE_SELF,
    VALUE_CHILDREN,
    VALUE_NAME,
    VALUE_LABEL,
    VALUE_REFERENCE,
    VALUE_ROLE,
    VALUE_INDEX,
    VALUE_COUNT,
};

/* What the callee takes when this caller calls it. Both are indexes, which count from 1. */
struct arc {
    uint32_t caller;
    uint32_t callee;
    uint64_t self;
    uint64_t total;      /* a sample counts once, however often its stack has the arc */
    uint64_t open_calls; /* on the path that is being walked */
};

struct graph {
    const struct profile *profile;
    struct ranking functions; /* in the order of their indexes */
    struct row_table arcs;
    struct sheet sheet;
};

static int any_order(UNUSED void *context, UNUSED const struct call_node *a,
                     UNUSED const struct call_node *b)
{
    return 0;
}

static struct arc *arc_at(const struct graph *graph, size_t id)
{
    return row_table_at(&graph->arcs, id);
}

static void sum_arcs(struct graph *graph, const struct call_tree *tree)
{
    const struct result *result = graph->profile->result;
    AUTO_FREE uint32_t *index_of =
        alloc_zeroed(result_row_count(result, TABLE_FUNCTIONS), sizeof(uint32_t));
    for (uint32_t i = 0; i < graph->functions.count; i++)
        index_of[result_frame(result, graph->functions.items[i].subject.frame)->function] = i + 1;

    AUTO_FREE uint32_t *order = call_tree_flatten(tree, any_order, NULL);
    AUTO_FREE uint32_t *path = alloc_zeroed(tree->nodes.count, sizeof(uint32_t));
    for (size_t i = 1, depth = 0; i < tree->nodes.count; i++) {
        const struct call_node *node = call_tree_node(tree, order[i]);
        while (depth >= node->depth)
            arc_at(graph, path[--depth])->open_calls--;
        struct arc key = {node->parent ? index_of[call_tree_node(tree, node->parent)->key] : 0,
                          .callee = index_of[node->key]};
        path[depth] = row_table_intern(&graph->arcs, &key);
        struct arc *arc = arc_at(graph, path[depth++]);
        arc->self += node->self;
        if (arc->open_calls++ == 0)
            arc->total += node->total;
    }
}

/* The heaviest caller comes last, and the heaviest callee first: both next to the function. */
static int by_callee(const void *left, const void *right)
{
    const struct arc *a = left, *b = right;
    if (a->callee != b->callee)
        return COMPARE(a->callee, b->callee);
    return a->total != b->total ? COMPARE(a->total, b->total) : COMPARE(b->caller, a->caller);
}

static int by_caller(const void *left, const void *right)
{
    const struct arc *a = left, *b = right;
    if (a->caller != b->caller)
        return COMPARE(a->caller, b->caller);
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->callee, b->callee);
}

static void add_columns(struct sheet *sheet, const struct metric *metric)
{
    struct describer *describer = sheet->describer;
    const struct column columns[VALUE_COUNT] = {
        [VALUE_INDEX_LABEL] = {"entry", "Index", IN_TEXT | IN_CSV, .is_key = true},
        [VALUE_PERCENT] = {"percent", describer_format(describer, "%% %s:Total", metric->title),
                           .audience = IN_ALL},
        [VALUE_SELF] = {"self", describer_format(describer, "%s:Self", metric->title),
                        .audience = IN_ALL},
        [VALUE_CHILDREN] = {"children", describer_format(describer, "%s:Children", metric->title),
                            .audience = IN_ALL},
        [VALUE_NAME] = {"name", "Name", IN_CSV | IN_DATA, .is_key = true},
        [VALUE_LABEL] = {"name", "Name", IN_TEXT, .is_key = true},
        [VALUE_REFERENCE] = {"index", "Index", IN_TEXT | IN_CSV, .is_optional = true},
        [VALUE_ROLE] = {"role", "Role", IN_DATA, .is_key = true},
        [VALUE_INDEX] = {"index", "Index", IN_DATA, .is_key = true},
    };
    sheet_add_values(sheet, columns, VALUE_COUNT);
    sheet_add_function_details(sheet, IN_DATA);
}

/* `role` is NULL for the function whose entry it is. */
static void add_row(struct graph *graph, const char *role, uint32_t index, uint64_t self,
                    uint64_t total)
{
    struct describer *describer = graph->sheet.describer;
    const struct metric *metric = &graph->profile->metric;
    struct subject subject = graph->functions.items[index - 1].subject;
    const char *label = field_cell(describer, FIELD_FUNCTION_LABEL, subject).text;
    struct cell reference = cell_text(describer_format(describer, "[%u]", index));
    const struct cell values[VALUE_COUNT] = {
        [VALUE_INDEX_LABEL] = role ? EMPTY_CELL : reference,
        [VALUE_PERCENT] = role ? EMPTY_CELL : cell_percent(total, graph->profile->total),
        [VALUE_SELF] = metric_cell(metric, self),
        [VALUE_CHILDREN] = metric_cell(metric, total - self),
        [VALUE_NAME] = field_cell(describer, FIELD_FUNCTION, subject),
        [VALUE_LABEL] = cell_text(role ? describer_format(describer, "  %s", label) : label),
        [VALUE_REFERENCE] = reference,
        [VALUE_ROLE] = cell_text(role ? role : "function"),
        [VALUE_INDEX] = cell_number(CELL_INTEGER, index),
    };
    sheet_add_row(&graph->sheet, &subject, values);
}

static void add_entries(struct graph *graph, size_t entry_count)
{
    size_t count = graph->arcs.count, in = 0, out = 0;
    struct arc *incoming = graph->arcs.rows;
    AUTO_FREE struct arc *outgoing = alloc_copy(incoming, count * sizeof(*incoming));
    qsort(incoming, count, sizeof(*incoming), by_callee);
    qsort(outgoing, count, sizeof(*outgoing), by_caller);

    struct table *table = graph->sheet.table;
    for (uint32_t index = 1; index <= entry_count; index++) {
        size_t first_row = table->rows.count;
        for (; in < count && incoming[in].callee <= index; in++)
            if (incoming[in].caller)
                add_row(graph, "caller", incoming[in].caller, incoming[in].self,
                        incoming[in].total);
        const struct rank *rank = &graph->functions.items[index - 1];
        add_row(graph, NULL, index, rank->self, rank->total);
        for (; out < count && outgoing[out].caller <= index; out++)
            if (outgoing[out].caller)
                add_row(graph, "callee", outgoing[out].callee, outgoing[out].self,
                        outgoing[out].total);
        table->rows.items[first_row].starts_paragraph = index > 1;
    }
}

static void build(struct report *report, const struct profile *profile, const struct query *query)
{
    struct graph graph = {
        .profile = profile,
        .functions = ranking_compute(profile, &query->grouping, &report->describer),
        .sheet = report_add_sheet(report, "call", profile),
    };
    ranking_order_by_total(&graph.functions);
    row_table_init(&graph.arcs, sizeof(struct arc), offsetof(struct arc, self));
    CLEANUP(call_tree_deinit) struct call_tree tree;
    call_tree_init_by_function(&tree, profile, &query->grouping);
    sum_arcs(&graph, &tree);

    add_columns(&graph.sheet, &profile->metric);
    add_entries(&graph, MIN(graph.functions.count, query->limit ? query->limit : SIZE_MAX));
    report_note_missing_callers(report, profile);
    ranking_deinit(&graph.functions);
    row_table_deinit(&graph.arcs);
    sheet_deinit(&graph.sheet);
}

const struct report_type report_gprof_cc = {
    .name = "gprof-cc",
    .help = "Each function between its callers and its callees, as in gprof.",
    .group_keys = KEY_BIT(KEY_FUNCTION),
    .by_default = {.keys = {KEY_FUNCTION}, .count = 1},
    .build = build,
};
