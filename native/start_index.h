/* Addresses at which things start, each with a number: a range_index without ends, in less room. */
#pragma once

#include <stdint.h>

#include "common/array.h"

struct __attribute__((packed)) start {
    uint64_t address;
    uint32_t value;
};

/* All zeroes is empty. */
struct start_index {
    ARRAY(struct start) list;
};

void start_index_deinit(struct start_index *index);
/* Ignores a value that takes more than 32 bits. */
void start_index_add(struct start_index *index, uint64_t address, uint64_t value);
/* Call this between adding and finding. */
void start_index_sort(struct start_index *index);

/* The last start at or before `address`, or NULL. Others at the same address come before it. */
const struct start *start_index_floor(const struct start_index *index, uint64_t address);
