/* A line for each distinct stack of names: `root;caller;leaf 12`. */
#include <inttypes.h>

#include "report/call_tree.h"
#include "report/exports/export.h"

struct names {
    struct describer describer;
    struct string_table texts;
};

/* The format has no escapes. FlameGraph's own converters also turn `;` into `:`. */
static uint32_t intern_name(struct names *names, const char *name)
{
    AUTO_FREE char *safe = string_copy(name);
    for (char *separator = safe; (separator = strchr(separator, ';'));)
        *separator = ':';
    return string_table_intern(&names->texts, safe);
}

static uint64_t name_origin(void *context, enum key_id level, struct origin origin)
{
    struct names *names = context;
    struct cell_scratch scratch;
    struct cell cell =
        field_cell(&names->describer, group_keys[level].field, subject_of(origin, 0));
    return intern_name(names, cell_exact(cell, &scratch));
}

static uint32_t *name_frames(struct names *names, const struct result *result)
{
    size_t count = result_row_count(result, TABLE_FRAMES);
    uint32_t *of_frame = alloc_zeroed(count, sizeof(uint32_t));
    AUTO_FREE uint32_t *of_function =
        alloc_zeroed(result_row_count(result, TABLE_FUNCTIONS), sizeof(uint32_t));
    for (uint32_t frame = 0; frame < count; frame++) {
        uint32_t *name = &of_function[result_frame(result, frame)->function];
        if (!*name)
            *name = intern_name(names, frame_function_name(result, frame));
        of_frame[frame] = *name;
    }
    return of_frame;
}

static int by_name(void *texts, const struct call_node *a, const struct call_node *b)
{
    return strcmp(string_table_at(texts, a->key), string_table_at(texts, b->key));
}

static void write_lines(const struct call_tree *tree, const struct metric *metric,
                        struct string_table *texts, struct sink *sink)
{
    AUTO_FREE uint32_t *order = call_tree_flatten(tree, by_name, texts);
    AUTO_FREE size_t *size_at_depth = alloc_zeroed(tree->nodes.count, sizeof(size_t));
    CLEANUP(buffer_deinit) struct buffer line = {0};
    for (size_t i = 1; i < tree->nodes.count && !sink->failure; i++) {
        const struct call_node *node = call_tree_node(tree, order[i]);
        line.size = size_at_depth[node->depth - 1];
        if (node->depth > 1)
            buffer_append_byte(&line, ';');
        buffer_append_text(&line, string_table_at(texts, node->key));
        size_at_depth[node->depth] = line.size;
        if (!node->self)
            continue;
        buffer_printf(&line, " %" PRIu64 "\n", metric_cell(metric, node->self).number);
        sink_write(sink, line.data, line.size);
    }
}

static bool write_collapsed(const struct result *result, const struct query *query,
                            struct sink *sink, struct error *error)
{
    CLEANUP(profile_deinit) struct profile profile;
    if (!profile_init(&profile, result, query, error))
        return false;

    struct names names;
    describer_init(&names.describer, result);
    string_table_init(&names.texts);
    AUTO_FREE uint32_t *frame_names = name_frames(&names, result);
    struct call_tree_keys keys = {name_origin, frame_names, &names};
    CLEANUP(call_tree_deinit) struct call_tree tree;
    call_tree_init(&tree, &profile, &query->grouping, &keys);

    write_lines(&tree, &profile.metric, &names.texts, sink);
    string_table_deinit(&names.texts);
    describer_deinit(&names.describer);
    return true;
}

const struct export_format export_collapsed = {
    .name = "collapsed",
    .help = "A line for each stack, with its microseconds, bytes or events, for flame graph tools.",
    .group_keys = ORIGIN_KEYS | KEY_BIT(KEY_FUNCTION),
    .write = write_collapsed,
};
