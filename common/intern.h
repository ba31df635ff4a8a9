/*
 * Tables that give equal values the same small id, counting up in order of arrival. Id 0 is
 * always there and means "none": the row of all zeroes, or the empty string.
 */
#pragma once

#include <stdint.h>

#include "common/array.h"

struct intern_index {
    uint64_t *slots; /* 32 bits of hash above the id; 0 is free */
    size_t capacity;
    size_t count;
};

/* Rows of one size. They are compared as bytes, so a row's struct must have no padding. */
struct row_table {
    void *rows; /* moves when the table grows */
    size_t row_size;
    size_t key_size;
    size_t count;
    size_t capacity;
    struct intern_index index;
    size_t unhashed; /* of the last rows: see row_table_add_unhashed() */
};

/* Rows are equal if their first `key_size` bytes are; the first to arrive is kept. */
void row_table_init(struct row_table *table, size_t row_size, size_t key_size);
void row_table_deinit(struct row_table *table);
uint32_t row_table_intern(struct row_table *table, const void *row);
/* The same for several rows in order, and faster, since they wait for memory side by side. */
void row_table_intern_all(struct row_table *table, const void *rows, size_t count, uint32_t *ids);
/* With a hash of the caller's own. Only the same hash finds the row again. */
uint32_t row_table_intern_hashed(struct row_table *table, const void *row, uint32_t hash);
void row_table_prefetch(const struct row_table *table, const uint32_t *hashes, size_t count);
/* Adds a row without looking for its equal; row_table_intern() will not find it. */
uint32_t row_table_append(struct row_table *table, const void *row);

/*
 * Adds rows without looking for their equals, and returns them for the caller to fill. They cost no
 * hashing until row_table_intern() is called, which does find them.
 */
void *row_table_add_unhashed(struct row_table *table, size_t count);

static inline void *row_table_at(const struct row_table *table, size_t id)
{
    return (char *)table->rows + id * table->row_size;
}

struct string_table {
    ARRAY(char *) strings; /* each stays in place until the table is deinitialised */
    struct intern_index index;
};

void string_table_init(struct string_table *table);
void string_table_deinit(struct string_table *table);
/* NULL counts as the empty string. */
uint32_t string_table_intern(struct string_table *table, const char *text);
/* The same for strings that follow each other in memory, and faster. */
void string_table_intern_all(struct string_table *table, const char *texts, size_t count,
                             uint32_t *ids);

static inline const char *string_table_at(const struct string_table *table, uint32_t id)
{
    return table->strings.items[id];
}
