#include "report/compare/difference.h"

#include <math.h>

#include "common/text.h"
#include "report/compare/pairing.h"

enum {
    VALUE_FIRST,
    VALUE_SECOND,
    VALUE_DIFFERENCE,
    VALUE_ERROR,
    VALUE_CHANGE,
    VALUE_VERDICT,
    VALUE_NAME,
    VALUE_LABEL,
    VALUE_DEPTH,
    VALUE_COUNT,
};

struct builder {
    const struct comparison *comparison;
    struct report *report;
    struct describer second;
    struct metric metric;
    struct pairing pairing;
    struct sheet sheet;
};

static struct estimate side_of(const struct builder *builder, uint32_t id, size_t side)
{
    const struct pair *pairs = builder->pairing.pairs.items;
    return comparison_normalize(builder->comparison, side, pairs[id].sides[side],
                                pairs[0].sides[side]);
}

static struct cell value_cell(const struct builder *builder, double value)
{
    return comparison_cell(builder->comparison, &builder->metric, value);
}

static const char *unit_of(const struct builder *builder)
{
    const struct metric *metric = &builder->metric;
    if (builder->comparison->normalization == NORMALIZE_OPERATIONS)
        return describer_format(&builder->report->describer, "%s/op",
                                metric->type == CELL_SECONDS ? UNIT_NANOSECONDS
                                                             : metric_unit(metric));
    return builder->comparison->normalization == NORMALIZE_PERCENT ? "percent"
                                                                   : metric_unit(metric);
}

static const char *printable_path(const struct builder *builder, size_t side)
{
    AUTO_FREE char *path = text_printable(builder->comparison->results[side]->path);
    return describer_keep(&builder->report->describer, path);
}

static void add_value_columns(struct builder *builder)
{
    static const char *const names[][2] = {
        {"first", "Result 1"}, {"second", "Result 2"}, {"difference", "Difference"}};
    struct describer *describer = &builder->report->describer;
    const char *title = builder->metric.title;
    if (builder->pairing.is_tree)
        title = describer_format(describer, "%s:Total", title);
    if (builder->comparison->normalization != NORMALIZE_NONE)
        title = describer_format(describer, "%s (%s)", title, unit_of(builder));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        sheet_add_value(&builder->sheet, VALUE_FIRST + i,
                        (struct column){names[i][0],
                                        describer_format(describer, "%s:%s", names[i][1], title),
                                        IN_ALL, .heading = names[i][1]});
    sheet_add_value(&builder->sheet, VALUE_ERROR,
                    (struct column){"error", "Sampling Error", IN_ALL, .heading = "Error"});
    sheet_add_value(&builder->sheet, VALUE_CHANGE,
                    (struct column){"change", "Change", .audience = IN_ALL});
    sheet_add_value(&builder->sheet, VALUE_VERDICT,
                    (struct column){"verdict", "Verdict", .audience = IN_ALL});
    builder->sheet.table->title =
        describer_format(describer, "%s: %s minus %s", title, printable_path(builder, 0),
                         printable_path(builder, 1));
}

static void add_columns(struct builder *builder)
{
    struct sheet *sheet = &builder->sheet;
    const struct grouping *grouping = builder->pairing.grouping;
    if (builder->pairing.is_tree) {
        sheet_add_value(
            sheet, VALUE_NAME,
            (struct column){"name", "Function Stack", IN_CSV | IN_DATA, .is_key = true});
        sheet_add_value(sheet, VALUE_LABEL,
                        (struct column){"name", "Function Stack", IN_TEXT, .is_key = true});
        sheet_add_value(sheet, VALUE_DEPTH,
                        (struct column){"depth", "Depth", IN_DATA, .is_key = true});
    } else {
        sheet_add_keys(sheet, grouping);
        for (size_t i = 0; i < grouping->count; i++)
            array_for_each(content, &sheet->contents)
                if (*content == group_keys[grouping->keys[i]].field)
                    *content = pairing_field(grouping->keys[i]);
    }
    bool has_functions = builder->pairing.is_tree || grouping_has(grouping, KEY_FUNCTION);
    if (has_functions)
        sheet_add_function_details(sheet, 0);
    add_value_columns(builder);
    struct grouping code = {0};
    for (size_t i = 0; i < grouping->count; i++)
        if (group_keys[grouping->keys[i]].scope == SCOPE_FRAME)
            code.keys[code.count++] = grouping->keys[i];
    sheet_add_details(sheet, &code, IN_CSV | IN_DATA);
    if (has_functions)
        sheet_add_function_details(sheet, IN_CSV | IN_DATA);
}

static struct cell node_name(struct builder *builder, uint32_t id, enum field function_field)
{
    const struct call_tree *tree = &builder->pairing.tree;
    uint32_t depth = call_tree_node(tree, id)->depth;
    if (!depth)
        return cell_text("Total");
    enum field field =
        depth > tree->levels.count ? function_field : pairing_field(tree->levels.keys[depth - 1]);
    return field_cell(builder->sheet.describer, field, builder->pairing.pairs.items[id].subject);
}

static void add_row(struct builder *builder, uint32_t id)
{
    const struct pairing *pairing = &builder->pairing;
    const struct pair *pair = &pairing->pairs.items[id];
    struct estimate first = side_of(builder, id, 0), second = side_of(builder, id, 1);
    double difference = first.value - second.value;
    double error = sampling_error(first.variance + second.variance);
    const char *verdict = difference > 0 ? "more" : "less";
    uint32_t depth = pairing->is_tree ? call_tree_node(&pairing->tree, id)->depth : 0;

    builder->sheet.describer = pairing->describers[pair->side];
    const struct cell values[VALUE_COUNT] = {
        [VALUE_FIRST] = value_cell(builder, first.value),
        [VALUE_SECOND] = value_cell(builder, second.value),
        [VALUE_DIFFERENCE] = value_cell(builder, difference),
        [VALUE_ERROR] = value_cell(builder, error),
        [VALUE_CHANGE] = second.value > 0 ? cell_real(CELL_PERCENT, 100 * difference / second.value)
                                          : EMPTY_CELL,
        [VALUE_VERDICT] = cell_text(fabs(difference) > error ? verdict : NULL),
        [VALUE_NAME] = node_name(builder, id, FIELD_FUNCTION),
        [VALUE_LABEL] = node_name(builder, id, FIELD_FUNCTION_LABEL),
        [VALUE_DEPTH] = cell_number(CELL_INTEGER, depth),
    };
    bool is_level = pairing->is_tree && depth <= pairing->tree.levels.count;
    sheet_add_row(&builder->sheet, is_level ? NULL : &pair->subject, values)->depth = depth;
}

/* Gives each node as its total the largest difference in it or below it, which orders and cuts. */
static void weigh_nodes(struct builder *builder)
{
    struct call_tree *tree = &builder->pairing.tree;
    double scale =
        0x1p60 / fmax(side_of(builder, 0, 0).value + side_of(builder, 0, 1).value, 1e-30);
    for (uint32_t id = tree->nodes.count - 1; id > 0; id--) {
        struct call_node *node = call_tree_node(tree, id),
                         *parent = call_tree_node(tree, node->parent);
        double difference = side_of(builder, id, 0).value - side_of(builder, id, 1).value;
        node->total = MAX(node->total, (uint64_t)(fabs(difference) * scale));
        parent->total = MAX(parent->total, node->total);
    }
}

static int largest_first(UNUSED void *context, const struct call_node *a, const struct call_node *b)
{
    return COMPARE(b->total, a->total);
}

static void add_table(struct builder *builder, size_t limit)
{
    struct table *table = report_add_table(builder->report, "difference", "change", NULL);
    table_add_attribute(table, "metric", cell_text(builder->metric.name));
    table_add_attribute(table, "unit", cell_text(unit_of(builder)));
    table_add_attribute(table, "first", value_cell(builder, side_of(builder, 0, 0).value));
    table_add_attribute(table, "second", value_cell(builder, side_of(builder, 0, 1).value));
    builder->sheet = (struct sheet){table, .describer = &builder->report->describer};
    add_columns(builder);

    weigh_nodes(builder);
    const struct call_tree *tree = &builder->pairing.tree;
    size_t first = builder->pairing.is_tree ? 0 : 1;
    AUTO_FREE uint32_t *order = call_tree_flatten(tree, largest_first, NULL);
    size_t count = call_tree_keep_heaviest(tree, order, limit ? first + limit : 0);
    for (size_t i = first; i < count; i++)
        add_row(builder, order[i]);
    sheet_deinit(&builder->sheet);

    /* The second result's describer does not last. */
    array_for_each(cell, &table->cells)
        if (cell->type == CELL_TEXT)
            cell->text = describer_keep(&builder->report->describer, cell->text);
}

static bool pair_results(struct builder *builder, const struct query *query, struct error *error)
{
    bool has_samples = false, hid_idle_waits = false;
    for (size_t side = 0; side < 2; side++) {
        CLEANUP(profile_deinit) struct profile profile;
        if (!comparison_profile_init(&profile, builder->comparison, side, query, error))
            return false;
        builder->metric = profile.metric;
        has_samples |= profile.sample_count > 0;
        hid_idle_waits |= profile.hid_idle_waits;
        if (builder->pairing.is_tree && !builder->report->note)
            report_note_missing_callers(builder->report, &profile);
        pairing_add(&builder->pairing, side, &profile);
    }
    report_note_selection(builder->report, query, has_samples, hid_idle_waits);
    return true;
}

struct report *difference_create(const struct report_type *type,
                                 const struct comparison *comparison, const struct query *query,
                                 struct error *error)
{
    struct query whole = report_complete_query(type, query);
    CLEANUP(report_destroyp)
    struct report *report = report_start(type, comparison->results[0], query);
    struct builder builder = {.comparison = comparison, .report = report};
    describer_init(&builder.second, comparison->results[1]);
    pairing_init(&builder.pairing, &whole.grouping, !(type->abilities & IS_RANKING),
                 &report->describer, &builder.second);

    bool is_read = pair_results(&builder, &whole, error);
    if (is_read)
        add_table(&builder, query->limit);
    pairing_deinit(&builder.pairing);
    describer_deinit(&builder.second);
    return is_read ? TAKE(report) : NULL;
}
