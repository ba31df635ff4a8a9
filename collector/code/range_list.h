/* Address ranges that never overlap, in order. All zeroes is empty. */
#pragma once

#include <stdint.h>

#include "common/array.h"

struct range {
    uint64_t start;
    uint64_t end;
    void *value;
};

struct range_list {
    ARRAY(struct range) ranges;
};

typedef void range_destructor(void *value);

void range_list_deinit(struct range_list *list, range_destructor *destroy);

/* The index of the first range that ends after `address`. */
static inline size_t range_list_search(const struct range_list *list, uint64_t address)
{
    size_t low = 0, high = list->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        prefetch_next_probes(list->ranges.items + low, high - low);
        if (list->ranges.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline const struct range *range_list_find(const struct range_list *list, uint64_t address)
{
    size_t index = range_list_search(list, address);
    return index < list->ranges.count && list->ranges.items[index].start <= address
               ? &list->ranges.items[index]
               : NULL;
}

static inline void *range_list_value(const struct range_list *list, uint64_t address)
{
    const struct range *range = range_list_find(list, address);
    return range ? range->value : NULL;
}

/* Each range that is touched goes as a whole. */
void range_list_remove(struct range_list *list, uint64_t start, uint64_t end,
                       range_destructor *destroy);
void range_list_replace(struct range_list *list, struct range range, range_destructor *destroy);
