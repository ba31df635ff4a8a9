/*
 * Address ranges that never overlap. Slower to search than a range_list, but millions can be added
 * in any order. All zeroes is empty.
 */
#pragma once

#include <stdbool.h>

#include "collector/code/range_list.h"

struct range_tree {
    void *root; /* of tsearch() */
    size_t count;
};

void range_tree_deinit(struct range_tree *tree, range_destructor *destroy);

/* The first range that ends after `address`, or NULL. It lasts until it is removed. */
const struct range *range_tree_search(const struct range_tree *tree, uint64_t address);
const struct range *range_tree_find(const struct range_tree *tree, uint64_t address);

#define range_tree_for_each(item, tree)                                                            \
    for (const struct range *item = range_tree_search(tree, 0); item;                              \
         item = range_tree_search(tree, item->end))

/* Removes one of the tree's own ranges, and returns its value. */
void *range_tree_take(struct range_tree *tree, const struct range *range);
/* `range` is not empty. Each that it touches goes as a whole; returns whether there was any. */
bool range_tree_replace(struct range_tree *tree, struct range range, range_destructor *destroy);
