/*
 * A few bytes of a profile can stand for a great deal: a long name or a deep stack that is referred
 * to over and over. So the work and the memory of an import are counted, and may only grow in
 * proportion to the file. docs/limits.md has the figures.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

#define MAX_UNPACKED_SIZE ((size_t)4 << 30)

/* A step is about what it takes to hash or copy a byte of text. */
enum {
    STEPS_PER_FIELD = 8,
    STEPS_PER_FRAME = 16,
    STEPS_PER_ROW = 64,
};

/* With what malloc and a hash table add. */
enum {
    BYTES_PER_ENTRY = 48
};

struct import_budget {
    size_t stored_size; /* of the file as it was given, packed or not */
    uint64_t steps, max_steps;
    uint64_t kept_bytes;  /* by the reader */
    uint64_t table_bytes; /* by the result's writer */
    uint64_t max_bytes;
};

void import_budget_init(struct import_budget *budget, size_t stored_size);
/* Allows more work for a file that has unpacked to this size. */
void import_budget_set_unpacked_size(struct import_budget *budget, size_t size);

static inline bool import_budget_holds(const struct import_budget *budget)
{
    return budget->steps <= budget->max_steps &&
           budget->kept_bytes + budget->table_bytes <= budget->max_bytes;
}

/* Once either returns false, both always do. A reader need only stop: import_run() says why. */
static inline bool import_spend(struct import_budget *budget, uint64_t steps)
{
    budget->steps += steps;
    return import_budget_holds(budget);
}

static inline bool import_keep(struct import_budget *budget, uint64_t bytes)
{
    budget->kept_bytes += bytes;
    return import_budget_holds(budget);
}

bool import_budget_check(const struct import_budget *budget, struct error *error);

/* For a stream that has yielded `unpacked` bytes from its first `packed`. */
bool import_check_unpacking(size_t packed, size_t unpacked, size_t max_ratio, struct error *error);
