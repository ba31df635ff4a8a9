/* Each hot function with the distinct chains of callers that lead to it, the nearest first. */
#include "report/call_tree.h"
#include "report/ranking.h"
#include "report/report.h"
#include "report/use_columns.h"

enum {
    /* Stacks share no rows, so a large profile would take gigabytes. */
    MOST_ROWS = 1000000,
};

enum {
    VALUE_FUNCTION,
    VALUE_FUNCTION_LABEL,
    VALUE_CALLER,
    VALUE_CALLER_LABEL,
    VALUE_NAME,
    VALUE_DEPTH,
    VALUE_SELF,
    VALUE_USES,
    VALUE_COUNT = VALUE_USES + USE_COUNT,
};

struct chain {
    uint64_t weight;
    uint32_t node;
    uint32_t place; /* of its function in the ranking */
};

struct chains {
    struct chain *items;
    size_t count;
    size_t capacity;
};

static int heaviest_first(const void *left, const void *right)
{
    const struct chain *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->node, b->node);
}

static int by_place(const void *left, const void *right)
{
    const struct chain *a = left, *b = right;
    return a->place != b->place ? COMPARE(a->place, b->place) : heaviest_first(left, right);
}

static struct chains find_chains(const struct call_tree *tree, const struct result *result,
                                 const struct rank *ranks, size_t rank_count)
{
    AUTO_FREE uint32_t *place_of_function =
        alloc_zeroed(result_row_count(result, TABLE_FUNCTIONS), sizeof(uint32_t));
    for (uint32_t i = 0; i < rank_count; i++)
        place_of_function[result_frame(result, ranks[i].subject.frame)->function] = i + 1;

    struct chains chains = {0};
    for (uint32_t id = 1; id < tree->nodes.count; id++) {
        const struct call_node *node = call_tree_node(tree, id);
        if (node->self && node->parent && place_of_function[node->key])
            array_push(&chains, (struct chain){node->self, id, place_of_function[node->key] - 1});
    }
    array_sort(&chains, heaviest_first);
    return chains;
}

/* Keeps `limit` of each function's. Returns false if more had to go for lack of room. */
static bool keep_heaviest(struct chains *chains, const struct call_tree *tree, size_t rank_count,
                          size_t limit)
{
    AUTO_FREE uint32_t *counts = alloc_zeroed(rank_count, sizeof(uint32_t));
    size_t kept = 0, rows = 0;
    array_for_each(chain, chains) {
        if (limit && counts[chain->place]++ >= limit)
            continue;
        rows += call_tree_node(tree, chain->node)->depth - 1;
        if (rows > MOST_ROWS)
            break;
        chains->items[kept++] = *chain;
    }
    chains->count = kept;
    return rows <= MOST_ROWS;
}

static void add_columns(struct sheet *sheet, const struct profile *profile)
{
    const struct column columns[VALUE_USES] = {
        [VALUE_FUNCTION] = {"function", "Function", IN_CSV, .is_key = true},
        [VALUE_FUNCTION_LABEL] = {"function", "Function", IN_TEXT, .is_key = true},
        [VALUE_CALLER] = {"caller", "Function Stack", IN_CSV, .is_key = true},
        [VALUE_CALLER_LABEL] = {"caller", "Function Stack", IN_TEXT, .is_key = true},
        [VALUE_NAME] = {"name", "Function", IN_DATA, .is_key = true},
        [VALUE_DEPTH] = {"depth", "Depth", IN_DATA, .is_key = true},
        [VALUE_SELF] = {"self", profile->metric.title, .audience = IN_ALL},
    };
    sheet_add_values(sheet, columns, VALUE_USES);
    use_columns_add(sheet, VALUE_USES, profile);
    sheet_add_function_details(sheet, IN_CSV | IN_DATA);
}

static struct row *add_row(struct sheet *sheet, uint32_t frame, uint32_t depth, struct cell self,
                           const uint64_t *by_use)
{
    struct subject subject = {.frame = frame};
    struct cell values[VALUE_COUNT] = {
        [VALUE_NAME] = field_cell(sheet->describer, FIELD_FUNCTION, subject),
        [VALUE_DEPTH] = cell_number(CELL_INTEGER, depth),
        [VALUE_SELF] = self,
    };
    values[depth ? VALUE_CALLER : VALUE_FUNCTION] = values[VALUE_NAME];
    values[depth ? VALUE_CALLER_LABEL : VALUE_FUNCTION_LABEL] =
        field_cell(sheet->describer, FIELD_FUNCTION_LABEL, subject);
    use_columns_fill(values + VALUE_USES, by_use);
    return sheet_add_row(sheet, &subject, values);
}

/* As in VTune, only the first caller has the weight, so that the column can be summed. */
static void add_chain(struct sheet *sheet, const struct call_tree *tree,
                      const struct metric *metric, const struct chain *chain, bool is_first)
{
    static const uint64_t none[USE_COUNT];
    const struct call_node *leaf = call_tree_node(tree, chain->node);
    uint32_t id = leaf->parent;
    for (uint32_t depth = 1; id; depth++, id = call_tree_node(tree, id)->parent) {
        struct cell self = metric_cell(metric, depth == 1 ? chain->weight : 0);
        add_row(sheet, call_tree_node(tree, id)->vote.frame, depth, self,
                depth == 1 ? leaf->by_use : none)
            ->starts_paragraph = depth == 1 && !is_first;
    }
}

static void build(struct report *report, const struct profile *profile, const struct query *query)
{
    CLEANUP(ranking_deinit)
    struct ranking ranking = ranking_compute_top(profile, query, &report->describer);
    CLEANUP(call_tree_deinit) struct call_tree tree;
    call_tree_init_by_function(&tree, profile, &query->grouping);

    struct chains chains = find_chains(&tree, profile->result, ranking.items, ranking.count);
    if (!keep_heaviest(&chains, &tree, ranking.count, query->limit))
        report_add_note(report, "The lightest stacks are left out, to keep to a million rows.");
    array_sort(&chains, by_place);

    CLEANUP(sheet_deinit) struct sheet sheet = report_add_sheet(report, "frame", profile);
    add_columns(&sheet, profile);
    for (size_t place = 0, next = 0; place < ranking.count; place++) {
        const struct rank *rank = &ranking.items[place];
        add_row(&sheet, rank->subject.frame, 0, metric_cell(&profile->metric, rank->self),
                rank->by_use)
            ->starts_paragraph = place > 0;
        for (size_t first = next; next < chains.count && chains.items[next].place == place; next++)
            add_chain(&sheet, &tree, &profile->metric, &chains.items[next], next == first);
    }
    array_deinit(&chains);
    report_note_missing_callers(report, profile);
}

const struct report_type report_callstacks = {
    .name = "callstacks",
    .help = "Each hot function with the chains of callers that lead to it.",
    .group_keys = KEY_BIT(KEY_FUNCTION),
    .by_default = {.keys = {KEY_FUNCTION}, .count = 1},
    .abilities = CAN_CUT_AT_SHARE | SHOWS_CPU_USE,
    .build = build,
};
