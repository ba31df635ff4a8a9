#include "report/call_tree.h"

#include <stddef.h>

static uint32_t add_child(struct call_tree *tree, uint32_t parent, uint64_t key,
                          struct origin origin)
{
    struct call_node node = {
        .parent = parent,
        .depth = call_tree_node(tree, parent)->depth + 1,
        .key = key,
        .origin = origin,
    };
    /* Most nodes are an only child, which gets by without hashing. */
    uint32_t first = call_tree_node(tree, parent)->first_child;
    if (!first) {
        first = row_table_append(&tree->nodes, &node);
        call_tree_node(tree, parent)->first_child = first;
    }
    return call_tree_node(tree, first)->key == key ? first : row_table_intern(&tree->nodes, &node);
}

/* Returns the node under which the walk's stacks go. */
static uint32_t add_origin_levels(struct call_tree *tree, const struct stack_walk *walk,
                                  const struct call_tree_keys *keys)
{
    uint32_t node = 0;
    call_tree_node(tree, node)->total += walk->visits.items[0].total;
    for (size_t i = 0; i < tree->levels.count; i++) {
        uint64_t key = keys->of_origin(keys->context, tree->levels.keys[i], walk->origin);
        node = add_child(tree, node, key, walk->origin);
        call_tree_node(tree, node)->total += walk->visits.items[0].total;
    }
    return node;
}

void call_tree_init(struct call_tree *tree, const struct profile *profile,
                    const struct grouping *grouping, const struct call_tree_keys *keys)
{
    *tree = (struct call_tree){0};
    row_table_init(&tree->nodes, sizeof(struct call_node), offsetof(struct call_node, self));
    /* There are seldom more nodes than stacks, and growing would copy them again and again. */
    tree->nodes.rows =
        array_grown(tree->nodes.rows, &tree->nodes.capacity,
                    result_row_count(profile->result, TABLE_STACKS), sizeof(struct call_node));
    for (size_t i = 0; i < grouping->count; i++)
        if (group_keys[grouping->keys[i]].scope != SCOPE_FRAME)
            tree->levels.keys[tree->levels.count++] = grouping->keys[i];

    CLEANUP(stack_walk_deinit) struct stack_walk walk = stack_walk_start(profile);
    while (stack_walk_next(&walk)) {
        AUTO_FREE uint32_t *node_of_visit = alloc_zeroed(walk.visits.count, sizeof(uint32_t));
        node_of_visit[0] = add_origin_levels(tree, &walk, keys);
        for (size_t i = 1; i < walk.visits.count; i++) {
            const struct visit *visit = &walk.visits.items[i];
            uint32_t frame = result_stack(profile->result, visit->stack)->frame;
            node_of_visit[i] =
                add_child(tree, node_of_visit[visit->caller], keys->of_frame[frame], walk.origin);
            struct call_node *node = call_tree_node(tree, node_of_visit[i]);
            node->self += visit->self;
            node->by_use[cpu_use_kind(walk.origin.use)] += visit->self;
            node->count += visit->count;
            node->total += visit->total;
            frame_vote_cast(&node->vote, profile->result, frame, visit->total);
        }
    }
}

static uint64_t identify_origin(void *result, enum key_id level, struct origin origin)
{
    return group_key_identify(level, result, subject_of(origin, 0));
}

void call_tree_init_by_function(struct call_tree *tree, const struct profile *profile,
                                const struct grouping *grouping)
{
    const struct result *result = profile->result;
    size_t count = result_row_count(result, TABLE_FRAMES);
    AUTO_FREE uint32_t *functions = alloc_zeroed(count, sizeof(uint32_t));
    for (uint32_t id = 0; id < count; id++)
        functions[id] = result_frame(result, id)->function;
    struct call_tree_keys keys = {identify_origin, functions, (void *)result};
    call_tree_init(tree, profile, grouping, &keys);
}

void call_tree_deinit(struct call_tree *tree)
{
    row_table_deinit(&tree->nodes);
}

struct sibling_order {
    const struct call_tree *tree;
    call_node_order *order;
    void *context;
};

static int compare_siblings(const void *left, const void *right, void *context)
{
    const struct sibling_order *by = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = by->order(by->context, call_tree_node(by->tree, a), call_tree_node(by->tree, b));
    return order ? order : COMPARE(a, b);
}

uint32_t *call_tree_flatten(const struct call_tree *tree, call_node_order *order, void *context)
{
    size_t count = tree->nodes.count;
    /* A counting sort leaves the children of node n from starts[n] up to starts[n + 1]. */
    AUTO_FREE uint32_t *starts = alloc_zeroed(count + 1, sizeof(uint32_t));
    AUTO_FREE uint32_t *children = alloc_zeroed(count, sizeof(uint32_t));
    for (uint32_t id = 1; id < count; id++)
        starts[call_tree_node(tree, id)->parent]++;
    for (size_t id = 1; id <= count; id++)
        starts[id] += starts[id - 1];
    for (uint32_t id = 1; id < count; id++)
        children[--starts[call_tree_node(tree, id)->parent]] = id;

    struct sibling_order by = {tree, order, context};
    uint32_t *flat = alloc_zeroed(count, sizeof(uint32_t));
    AUTO_FREE uint32_t *pending = alloc_zeroed(count, sizeof(uint32_t));
    for (size_t done = 0, pending_count = 1; pending_count > 0; done++) {
        uint32_t id = flat[done] = pending[--pending_count];
        uint32_t *siblings = children + starts[id], sibling_count = starts[id + 1] - starts[id];
        if (sibling_count > 1)
            qsort_r(siblings, sibling_count, sizeof(*siblings), compare_siblings, &by);
        while (sibling_count > 0)
            pending[pending_count++] = siblings[--sibling_count];
    }
    return flat;
}

static int largest_first(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

size_t call_tree_keep_heaviest(const struct call_tree *tree, uint32_t *order, size_t limit)
{
    size_t count = tree->nodes.count;
    if (!limit || limit >= count)
        return count;
    AUTO_FREE uint64_t *totals = alloc_zeroed(count, sizeof(uint64_t));
    for (uint32_t id = 0; id < count; id++)
        totals[id] = call_tree_node(tree, id)->total;
    qsort(totals, count, sizeof(*totals), largest_first);

    uint64_t least = totals[limit - 1];
    size_t ties = 0, kept = 0;
    for (size_t i = 0; i < limit; i++)
        ties += totals[i] == least;
    for (size_t i = 0; i < count; i++) {
        uint64_t total = call_tree_node(tree, order[i])->total;
        if (total < least || (total == least && !ties))
            continue;
        ties -= total == least;
        order[kept++] = order[i];
    }
    return kept;
}
