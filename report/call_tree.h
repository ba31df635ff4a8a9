/* Stacks merged from their roots, under a level for each origin key of the grouping. */
#pragma once

#include "report/profile.h"

struct call_node {
    uint32_t parent;
    uint32_t depth;
    uint64_t key;
    uint64_t self;
    uint64_t total;
    uint64_t count;             /* goes with `self` */
    uint64_t by_use[USE_COUNT]; /* the parts of `self` */
    struct frame_vote vote;     /* below the origin levels */
    struct origin origin;
    uint32_t first_child; /* which `nodes` does not find */
};

/* Node 0 is the root, and a parent's id is smaller than its children's. */
struct call_tree {
    struct row_table nodes;
    struct grouping levels; /* of the nodes at depth 1, 2, ... */
};

/* Siblings with equal keys merge. */
struct call_tree_keys {
    uint64_t (*of_origin)(void *context, enum key_id level, struct origin origin);
    const uint32_t *of_frame;
    void *context;
};

void call_tree_init(struct call_tree *tree, const struct profile *profile,
                    const struct grouping *grouping, const struct call_tree_keys *keys);
/* A frame's key is the id of its function, and an origin's that of group_key_identify(). */
void call_tree_init_by_function(struct call_tree *tree, const struct profile *profile,
                                const struct grouping *grouping);
void call_tree_deinit(struct call_tree *tree);

static inline struct call_node *call_tree_node(const struct call_tree *tree, uint32_t id)
{
    return row_table_at(&tree->nodes, id);
}

typedef int call_node_order(void *context, const struct call_node *a, const struct call_node *b);

/* The ids of all nodes, depth first with siblings in the given order. Free it. */
uint32_t *call_tree_flatten(const struct call_tree *tree, call_node_order *order, void *context);
/*
 * Leaves in such an order the `limit` nodes with the largest totals, which form a tree again, and
 * returns their number. A limit of 0 is none.
 */
size_t call_tree_keep_heaviest(const struct call_tree *tree, uint32_t *order, size_t limit);
