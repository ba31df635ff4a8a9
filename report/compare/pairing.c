#include "report/compare/pairing.h"

#include <math.h>
#include <stddef.h>

#include "common/text.h"
#include "report/ranking.h"

/* One pass over a result, which sums its weights or else their variances. */
struct pass {
    struct pairing *pairing;
    const struct profile *profile;
    size_t side;
    double variance_unit; /* 0 while it sums weights */
};

void pairing_init(struct pairing *pairing, const struct grouping *grouping, bool is_tree,
                  struct describer *first, struct describer *second)
{
    *pairing = (struct pairing){grouping, is_tree, .describers = {first, second}};
    string_table_init(&pairing->names);
    row_table_init(&pairing->tree.nodes, sizeof(struct call_node),
                   offsetof(struct call_node, self));
    array_push(&pairing->pairs, (struct pair){0});
}

void pairing_deinit(struct pairing *pairing)
{
    string_table_deinit(&pairing->names);
    call_tree_deinit(&pairing->tree);
    array_deinit(&pairing->pairs);
}

enum field pairing_field(enum key_id key)
{
    if (key == KEY_THREAD)
        return FIELD_THREAD_NAME;
    return key == KEY_HOLDER ? FIELD_HOLDER_NAME : group_keys[key].field;
}

static void append_field(struct buffer *name, const struct pass *pass, enum field field,
                         struct subject subject)
{
    struct cell_scratch scratch;
    struct cell cell = field_cell(pass->pairing->describers[pass->side], field, subject);
    buffer_printf(name, "%s\n", cell_exact(cell, &scratch));
}

/* Of `libssl` in libssl.so.3, `libc` in libc-2.17.so and so on; 0 if the module is no library. */
static int library_name_length(const char *module)
{
    const char *end = strstr(module, ".so.");
    if (!end && !text_ends_with(module, ".so"))
        return 0;
    end = end ?: module + strlen(module) - strlen(".so");
    const char *dash = memrchr(module, '-', end - module);
    bool has_version = dash && dash + 1 + strspn(dash + 1, "0123456789.") > end;
    return (int)((has_version ? dash : end) - module);
}

/* Two builds of a program are often two files, and a library may have a new version. */
static void append_function(struct buffer *name, const struct pass *pass, struct subject subject)
{
    const struct result *result = pass->profile->result;
    const struct function_row *function = frame_function(result, subject.frame);
    const char *module = result_string(result, result_module(result, function->module)->name);
    append_field(name, pass, FIELD_FULL_NAME, subject);
    buffer_printf(name, "%u %.*s\n", function->kind, library_name_length(module), module);
}

static uint32_t name_group(const struct pass *pass, const struct grouping *grouping,
                           struct subject subject)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    for (size_t i = 0; i < grouping->count; i++) {
        enum key_id key = grouping->keys[i];
        bool has_line = result_frame(pass->profile->result, subject.frame)->line;
        if (key == KEY_FUNCTION || key == KEY_ADDRESS || (key == KEY_SOURCE_LINE && !has_line))
            append_function(&name, pass, subject);
        if (key == KEY_SOURCE_LINE)
            append_field(&name, pass, FIELD_LINE_LABEL, subject);
        else if (key != KEY_FUNCTION)
            append_field(&name, pass, pairing_field(key), subject);
    }
    return string_table_intern(&pass->pairing->names, buffer_text(&name));
}

static uint32_t add_weight(const struct pass *pass, uint32_t parent, uint64_t name,
                           struct subject subject, uint64_t weight)
{
    struct pairing *pairing = pass->pairing;
    struct call_node node = {parent, call_tree_node(&pairing->tree, parent)->depth + 1,
                             .key = name};
    uint32_t id = row_table_intern(&pairing->tree.nodes, &node);
    if (id == pairing->pairs.count)
        array_push(&pairing->pairs, (struct pair){.subject = subject, .side = pass->side});
    struct estimate *estimate = &pairing->pairs.items[id].sides[pass->side];
    if (pass->variance_unit > 0)
        estimate->variance += (double)weight * pass->variance_unit;
    else
        estimate->value += (double)weight;
    return id;
}

static void add_groups(const struct pass *pass)
{
    const struct grouping *grouping = pass->pairing->grouping;
    CLEANUP(ranking_deinit)
    struct ranking ranking =
        ranking_compute(pass->profile, grouping, pass->pairing->describers[pass->side]);
    array_for_each(rank, &ranking)
        if (rank->self)
            add_weight(pass, 0, name_group(pass, grouping, rank->subject), rank->subject,
                       rank->self);
}

static uint64_t name_origin(void *pass, enum key_id level, struct origin origin)
{
    struct grouping grouping = grouping_by(level);
    return name_group(pass, &grouping, subject_of(origin, 0));
}

static void add_tree(struct pass *pass)
{
    size_t count = result_row_count(pass->profile->result, TABLE_FRAMES);
    AUTO_FREE uint32_t *names = alloc_zeroed(count, sizeof(uint32_t));
    struct grouping by_function = grouping_by(KEY_FUNCTION);
    for (uint32_t frame = 0; frame < count; frame++)
        names[frame] = name_group(pass, &by_function, subject_in_scope(SCOPE_FRAME, frame));

    CLEANUP(call_tree_deinit) struct call_tree tree;
    call_tree_init(&tree, pass->profile, pass->pairing->grouping,
                   &(struct call_tree_keys){name_origin, names, pass});
    pass->pairing->tree.levels = tree.levels;
    AUTO_FREE uint32_t *paired = alloc_zeroed(tree.nodes.count, sizeof(uint32_t));
    for (uint32_t id = 1; id < tree.nodes.count; id++) {
        const struct call_node *node = call_tree_node(&tree, id);
        paired[id] = add_weight(pass, paired[node->parent], node->key,
                                subject_of(node->origin, node->vote.frame), node->total);
    }
}

static void run_pass(struct pass *pass)
{
    if (pass->pairing->is_tree)
        add_tree(pass);
    else
        add_groups(pass);
}

void pairing_add(struct pairing *pairing, size_t side, struct profile *profile)
{
    struct estimate whole = estimate_of_profile(profile);
    pairing->pairs.items[0].sides[side] = whole;
    struct pass pass = {pairing, profile, .side = side};
    run_pass(&pass);

    /* Variances add up as weights do, once they are whole numbers whose sum cannot overflow. */
    pass.variance_unit = ldexp(whole.variance, -60);
    if (pass.variance_unit <= 0)
        return;
    array_for_each(weight, &profile->weights)
        weight->weight = (uint64_t)ceil(weight->variance / pass.variance_unit);
    run_pass(&pass);
}
