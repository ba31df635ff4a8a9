/* Address ranges that may nest or overlap, each with a number. All zeroes is empty. */
#pragma once

#include <stdint.h>

#include "common/array.h"

struct range {
    uint64_t start;
    uint64_t end;
    uint64_t reach; /* the highest end up to and including this range */
    uint64_t value;
};

struct range_index {
    ARRAY(struct range) ranges;
};

void range_index_deinit(struct range_index *index);
void range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint64_t value);
/* Call this between adding and finding. Ranges with the same start keep their order. */
void range_index_sort(struct range_index *index);

/* The last range that starts at or before `address`, whether it reaches it or not; or NULL. */
const struct range *range_index_floor(const struct range_index *index, uint64_t address);
/* The ranges that hold `address`, latest start first: pass NULL, then the previous answer. */
const struct range *range_index_find(const struct range_index *index, uint64_t address,
                                     const struct range *previous);
