#include "report/viewer/paths.h"

#include <stddef.h>

struct growing_node {
    struct path_node node;
    uint64_t samples; /* in it and below it */
    uint32_t first_child;
};

/* A tree in which parents come before their children. */
struct growing_tree {
    struct row_table table;
    uint32_t *node_of_stack;
    uint64_t folded_samples;
};

static struct growing_node *node_at(const struct growing_tree *tree, size_t id)
{
    return row_table_at(&tree->table, id);
}

static struct growing_tree tree_start(const struct catalog *catalog)
{
    struct growing_tree tree = {.node_of_stack =
                                    alloc_zeroed(catalog->stack_count, sizeof(uint32_t))};
    row_table_init(&tree.table, sizeof(struct growing_node),
                   offsetof(struct growing_node, samples));
    return tree;
}

static void tree_deinit(struct growing_tree *tree)
{
    row_table_deinit(&tree->table);
    free(tree->node_of_stack);
}

/* Most nodes are an only child, which gets by without hashing. */
static uint32_t add_child(struct growing_tree *tree, uint32_t parent, uint32_t site)
{
    /* Sites count from 1 here, or an unknown frame under the root would be the root's row. */
    struct growing_node child = {.node = {parent, site + 1}};
    uint32_t first = node_at(tree, parent)->first_child;
    if (!first) {
        first = row_table_append(&tree->table, &child);
        node_at(tree, parent)->first_child = first;
    }
    return node_at(tree, first)->node.site == child.node.site
               ? first
               : row_table_intern(&tree->table, &child);
}

static uint32_t site_of(const struct growing_node *node)
{
    return node->node.site - 1;
}

static struct growing_tree merge_stacks(const struct catalog *catalog,
                                        const uint64_t *samples_of_stack)
{
    size_t count = catalog->stack_count;
    const struct stack_row *stacks = result_stack(catalog->result, 0);
    AUTO_FREE bool *is_called = alloc_zeroed(count, sizeof(bool));
    for (size_t id = count - 1; id > 0; id--)
        is_called[stacks[id].caller] |= is_called[id] || samples_of_stack[id];
    is_called[0] = false;

    struct growing_tree tree = tree_start(catalog);
    for (size_t id = 0; id < count; id++) {
        if (!is_called[id] && !samples_of_stack[id])
            continue;
        uint32_t parent = stacks[id].caller ? tree.node_of_stack[stacks[id].caller] : 0;
        tree.node_of_stack[id] = add_child(&tree, parent, catalog_leaf_site(catalog, id));
        node_at(&tree, tree.node_of_stack[id])->samples += samples_of_stack[id];
    }
    for (size_t id = tree.table.count - 1; id > 0; id--)
        node_at(&tree, node_at(&tree, id)->node.parent)->samples += node_at(&tree, id)->samples;
    return tree;
}

/* The fewest samples that a node must have, so that no more than `max_nodes` have as many. */
static uint64_t find_threshold(const struct growing_tree *tree, size_t max_nodes)
{
    for (uint64_t threshold = 2;; threshold += threshold / 2) {
        size_t kept = 0;
        for (size_t id = 1; id < tree->table.count; id++)
            kept += node_at(tree, id)->samples >= threshold;
        if (kept <= max_nodes)
            return threshold;
    }
}

/* Keeps the nodes that have at least `threshold` samples, and all leaves. */
static struct growing_tree fold(const struct growing_tree *tree, const struct catalog *catalog,
                                const uint64_t *samples_of_stack, uint64_t threshold)
{
    struct growing_tree folded = tree_start(catalog);
    /* What a node has become, or else the nearest of its callers that was kept. */
    AUTO_FREE uint32_t *anchor = alloc_zeroed(tree->table.count, sizeof(uint32_t));
    for (size_t id = 1; id < tree->table.count; id++) {
        const struct growing_node *node = node_at(tree, id);
        anchor[id] = anchor[node->node.parent];
        if (node->samples >= threshold)
            anchor[id] = add_child(&folded, anchor[id], site_of(node));
    }
    for (size_t stack = 0; stack < catalog->stack_count; stack++) {
        if (!samples_of_stack[stack])
            continue;
        const struct growing_node *leaf = node_at(tree, tree->node_of_stack[stack]);
        uint32_t parent = anchor[leaf->node.parent];
        if (leaf->node.parent && node_at(tree, leaf->node.parent)->samples < threshold) {
            parent = add_child(&folded, parent, catalog->sites.count);
            folded.folded_samples += samples_of_stack[stack];
        }
        folded.node_of_stack[stack] = add_child(&folded, parent, site_of(leaf));
    }
    return folded;
}

static void fold_to_fit(struct growing_tree *tree, const struct catalog *catalog,
                        const uint64_t *samples_of_stack, size_t max_nodes)
{
    for (size_t max_kept = max_nodes / 2;; max_kept /= 4) {
        struct growing_tree folded =
            fold(tree, catalog, samples_of_stack, find_threshold(tree, max_kept));
        if (folded.table.count <= max_nodes || !max_kept) {
            tree_deinit(tree);
            *tree = folded;
            return;
        }
        tree_deinit(&folded);
    }
}

static uint32_t *number_depth_first(const struct growing_tree *tree)
{
    size_t count = tree->table.count;
    AUTO_FREE uint32_t *descendants = alloc_zeroed(count, sizeof(uint32_t));
    for (size_t id = count - 1; id > 0; id--)
        descendants[node_at(tree, id)->node.parent] += descendants[id] + 1;

    AUTO_FREE uint32_t *last_taken = alloc_zeroed(count, sizeof(uint32_t));
    uint32_t *position = alloc_zeroed(count, sizeof(uint32_t));
    for (size_t id = 1; id < count; id++) {
        uint32_t parent = node_at(tree, id)->node.parent;
        last_taken[id] = position[id] = last_taken[parent] + 1;
        last_taken[parent] += descendants[id] + 1;
    }
    return position;
}

struct paths paths_build(const struct catalog *catalog, const uint64_t *samples_of_stack,
                         size_t max_nodes)
{
    CLEANUP(tree_deinit) struct growing_tree tree = merge_stacks(catalog, samples_of_stack);
    if (tree.table.count > max_nodes)
        fold_to_fit(&tree, catalog, samples_of_stack, max_nodes);
    struct paths paths = {.node_of_stack = TAKE(tree.node_of_stack),
                          .folded_samples = tree.folded_samples};

    AUTO_FREE uint32_t *position = number_depth_first(&tree);
    paths.count = tree.table.count;
    paths.nodes = alloc_zeroed(paths.count, sizeof(struct path_node));
    for (size_t id = 1; id < paths.count; id++) {
        const struct growing_node *node = node_at(&tree, id);
        paths.nodes[position[id]] = (struct path_node){position[node->node.parent], site_of(node)};
    }
    for (size_t stack = 0; stack < catalog->stack_count; stack++)
        paths.node_of_stack[stack] =
            samples_of_stack[stack] ? position[paths.node_of_stack[stack]] : 0;
    return paths;
}

void paths_deinit(struct paths *paths)
{
    free(paths->nodes);
    free(paths->node_of_stack);
}

/*
 * A node is how far its parent lies above the node before it, doubled, plus 1 if it has samples;
 * and which of the callees that its parent's site has had so far it is: 0 for a new one. Most are
 * the same few small numbers.
 */
void paths_write(const struct paths *paths, const struct catalog *catalog, struct packet *packet)
{
    packet_set(packet, "foldedSamples", json_integer((json_int_t)paths->folded_samples));
    AUTO_FREE bool *has_samples = alloc_zeroed(paths->count, sizeof(bool));
    for (size_t stack = 0; stack < catalog->stack_count; stack++)
        has_samples[paths->node_of_stack[stack]] = true;
    packet_column(packet, "node.rise");
    for (uint32_t id = 1; id < paths->count; id++) {
        uint32_t rise = 0;
        for (uint32_t up = id - 1; up != paths->nodes[id].parent; up = paths->nodes[up].parent)
            rise++;
        packet_put(packet, (uint64_t)rise << 1 | has_samples[id]);
    }

    struct call {
        uint32_t caller; /* plus 1 */
        uint32_t callee;
        uint32_t choice;
    };
    CLEANUP(row_table_deinit) struct row_table calls;
    row_table_init(&calls, sizeof(struct call), offsetof(struct call, choice));
    AUTO_FREE uint32_t *callee_counts = alloc_zeroed(catalog->sites.count + 1, sizeof(uint32_t));
    packet_column(packet, "node.choice");
    for (uint32_t id = 1; id < paths->count; id++) {
        uint32_t caller = paths->nodes[paths->nodes[id].parent].site;
        struct call key = {.caller = caller + 1, .callee = paths->nodes[id].site};
        uint32_t call_id = row_table_intern(&calls, &key);
        struct call *call = row_table_at(&calls, call_id);
        packet_put(packet, call->choice);
        if (!call->choice)
            call->choice = ++callee_counts[caller];
    }
    packet_column(packet, "node.newSite");
    for (size_t id = 1; id < calls.count; id++)
        packet_put_step(packet, ((const struct call *)row_table_at(&calls, id))->callee);
}
