/* Callgrind's text format: the cost of each line, and of each call from a line. */
#include <inttypes.h>

#include "report/call_tree.h"
#include "report/exports/excerpt.h"
#include "report/exports/export.h"

#define ROOT_NAME "[all]"
#define UNKNOWN_FILE "???"

/* Ids of the writer's texts. Readers tell functions apart by all three. */
struct function {
    uint32_t name, file, module;
};

struct cost {
    struct function function;
    uint32_t line_file;
    uint32_t line;
    struct function callee; /* all zeroes for the line's own cost */
    uint64_t weight;
};

struct writer {
    struct excerpt *excerpt;
    struct string_table texts;
    struct row_table costs;
    struct row_table functions;
    uint8_t *is_defined; /* by text, a bit for each of callgrind's tables of names */
    struct buffer line;
    struct sink *sink;
};

static uint32_t intern_text(struct writer *writer, const char *text)
{
    return string_table_intern(&writer->texts, text[0] ? text : UNKNOWN_FILE);
}

static uint64_t name_origin(void *context, enum key_id level, struct origin origin)
{
    struct writer *writer = context;
    return intern_text(
        writer, excerpt_text(writer->excerpt, group_keys[level].field, subject_of(origin, 0)));
}

/* Where a node of the tree is. Those above the frames are functions of their own. */
static struct cost place_of(struct writer *writer, const struct call_tree *tree, uint32_t id)
{
    const struct result *result = writer->excerpt->result;
    const struct call_node *node = call_tree_node(tree, id);
    uint32_t unknown = intern_text(writer, "");
    if (node->depth <= tree->levels.count)
        return (struct cost){{id ? node->key : intern_text(writer, ROOT_NAME), unknown, unknown},
                             .line_file = unknown};
    const struct function_row *function = frame_function(result, node->key);
    const struct module_row *module = result_module(result, function->module);
    return (struct cost){
        .function = {intern_text(writer, excerpt_function(writer->excerpt, node->key)),
                     intern_text(writer, result_string(result, function->file)),
                     intern_text(writer, result_string(result, module->path ?: module->name))},
        .line_file = intern_text(writer, result_string(result, frame_line_file(result, node->key))),
        .line = result_frame(result, node->key)->line,
    };
}

static void add_cost(struct writer *writer, struct cost cost, uint64_t weight)
{
    uint32_t id = row_table_intern(&writer->costs, &cost);
    ((struct cost *)row_table_at(&writer->costs, id))->weight += weight;
}

static int in_any_order(UNUSED void *context, UNUSED const struct call_node *a,
                        UNUSED const struct call_node *b)
{
    return 0;
}

/* Readers add up the calls to a function, so only the outermost of a recursion has a cost. */
static void add_costs(struct writer *writer, const struct call_tree *tree)
{
    AUTO_FREE uint32_t *order = call_tree_flatten(tree, in_any_order, NULL);
    AUTO_FREE uint32_t *activations = alloc_zeroed(tree->nodes.count + 1, sizeof(uint32_t));
    ARRAY(struct cost) path = {0};
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct call_node *node = call_tree_node(tree, order[i]);
        while (path.count > node->depth)
            activations[row_table_intern(&writer->functions, &path.items[--path.count].function)]--;
        struct cost place = place_of(writer, tree, order[i]);
        bool is_outermost =
            activations[row_table_intern(&writer->functions, &place.function)]++ == 0;
        if (node->self)
            add_cost(writer, place, node->self);
        if (path.count) {
            struct cost call = path.items[path.count - 1];
            call.callee = place.function;
            add_cost(writer, call, is_outermost ? node->total : 0);
        }
        array_push(&path, place);
    }
    array_deinit(&path);
}

enum name_table {
    FUNCTION_NAMES,
    FILE_NAMES,
    MODULE_NAMES
};

/* A name is spelled out once. Its number also keeps a leading `(` from being misread. */
static void put_name(struct writer *writer, const char *key, enum name_table table, uint32_t text)
{
    bool is_new = !(writer->is_defined[text] >> table & 1);
    writer->is_defined[text] |= 1U << table;
    buffer_printf(&writer->line, "%s=(%u)%s%s\n", key, text, is_new ? " " : "",
                  is_new ? string_table_at(&writer->texts, text) : "");
}

static int by_place(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct cost, weight));
}

static void write_costs(struct writer *writer)
{
    struct cost *costs = row_table_at(&writer->costs, 0);
    qsort(costs, writer->costs.count, sizeof(*costs), by_place);
    uint32_t file = 0;
    for (const struct cost *cost = costs + 1; cost < costs + writer->costs.count; cost++) {
        writer->line.size = 0;
        if (memcmp(&cost->function, &cost[-1].function, sizeof(cost->function)) != 0) {
            buffer_append_byte(&writer->line, '\n');
            put_name(writer, "ob", MODULE_NAMES, cost->function.module);
            put_name(writer, "fl", FILE_NAMES, file = cost->function.file);
            put_name(writer, "fn", FUNCTION_NAMES, cost->function.name);
        }
        if (cost->line_file != file)
            put_name(writer, "fi", FILE_NAMES, file = cost->line_file);
        if (cost->callee.name) {
            put_name(writer, "cob", MODULE_NAMES, cost->callee.module);
            put_name(writer, "cfi", FILE_NAMES, cost->callee.file);
            put_name(writer, "cfn", FUNCTION_NAMES, cost->callee.name);
            buffer_append_text(&writer->line, "calls=1 0\n"); /* samples do not tell how many */
        }
        buffer_printf(&writer->line, "%u %" PRIu64 "\n", cost->line, cost->weight);
        sink_write(writer->sink, writer->line.data, writer->line.size);
    }
}

static void write_header(struct writer *writer, const struct profile *profile)
{
    const char *unit = profile->metric.type == CELL_SECONDS ? "ns" : metric_unit(&profile->metric);
    buffer_printf(&writer->line,
                  "# callgrind format\nversion: 1\ncreator: prof " PROF_VERSION "\ncmd: %s\n",
                  excerpt_title(writer->excerpt));
    array_for_each(label, &writer->excerpt->labels)
        buffer_printf(&writer->line, "desc: Label %s: %s\n", label->key, label->value);
    buffer_printf(&writer->line,
                  "positions: line\nevent: %s : %s (%s)\nevents: %s\nsummary: %" PRIu64 "\n", unit,
                  profile->metric.title, unit, unit, profile->total);
    sink_write(writer->sink, writer->line.data, writer->line.size);
}

static bool write_callgrind(const struct result *result, const struct query *query,
                            struct sink *sink, struct error *error)
{
    CLEANUP(profile_deinit) struct profile profile;
    if (!profile_init(&profile, result, query, error))
        return false;
    CLEANUP(excerpt_deinit) struct excerpt excerpt;
    if (!excerpt_init(&excerpt, result, query, error))
        return false;

    struct writer writer = {.excerpt = &excerpt, .sink = sink};
    string_table_init(&writer.texts);
    row_table_init(&writer.costs, sizeof(struct cost), offsetof(struct cost, weight));
    row_table_init(&writer.functions, sizeof(struct function), sizeof(struct function));
    size_t frame_count = result_row_count(result, TABLE_FRAMES);
    AUTO_FREE uint32_t *frames = alloc_zeroed(frame_count, sizeof(uint32_t));
    for (uint32_t id = 0; id < frame_count; id++)
        frames[id] = id;
    CLEANUP(call_tree_deinit) struct call_tree tree;
    call_tree_init(&tree, &profile, &query->grouping,
                   &(struct call_tree_keys){name_origin, frames, &writer});
    add_costs(&writer, &tree);

    writer.is_defined = alloc_zeroed(writer.texts.strings.count, 1);
    write_header(&writer, &profile);
    write_costs(&writer);
    free(writer.is_defined);
    buffer_deinit(&writer.line);
    row_table_deinit(&writer.functions);
    row_table_deinit(&writer.costs);
    string_table_deinit(&writer.texts);
    return true;
}

const struct export_format export_callgrind = {
    .name = "callgrind",
    .help = "Costs of lines and calls, for KCachegrind and callgrind_annotate.",
    .group_keys = ORIGIN_KEYS | KEY_BIT(KEY_FUNCTION),
    .write = write_callgrind,
};
