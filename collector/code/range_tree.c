#include "collector/code/range_tree.h"

#include <search.h>

#include "common/alloc.h"

/* Ranges that overlap count as equal. */
static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

struct search {
    uint64_t address;
    const struct range **best;
};

/* On the way down, each range that ends after the address is nearer to it than the last. */
static int approach(const void *key, const void *item)
{
    const struct search *search = key;
    const struct range *range = item;
    if (range->end <= search->address)
        return 1;
    *search->best = range;
    return range->start <= search->address ? 0 : -1;
}

const struct range *range_tree_search(const struct range_tree *tree, uint64_t address)
{
    const struct range *best = NULL;
    tfind(&(struct search){address, &best}, &tree->root, approach);
    return best;
}

const struct range *range_tree_find(const struct range_tree *tree, uint64_t address)
{
    const struct range *range = range_tree_search(tree, address);
    return range && range->start <= address ? range : NULL;
}

void *range_tree_take(struct range_tree *tree, const struct range *range)
{
    void *value = range->value;
    tdelete(range, &tree->root, compare_ranges);
    tree->count--;
    free((void *)range);
    return value;
}

bool range_tree_replace(struct range_tree *tree, struct range range, range_destructor *destroy)
{
    struct range *own = alloc_copy(&range, sizeof(range));
    size_t old_count = tree->count;
    for (;;) {
        struct range **found = alloc_checked(tsearch(own, &tree->root, compare_ranges));
        if (*found == own)
            return tree->count++ < old_count;
        destroy(range_tree_take(tree, *found));
    }
}

void range_tree_deinit(struct range_tree *tree, range_destructor *destroy)
{
    range_tree_for_each(range, tree)
        destroy(range->value);
    tdestroy(tree->root, free);
    *tree = (struct range_tree){0};
}
