#include "common/intern.h"

#include <stdbool.h>

#include "common/hash.h"

typedef bool equal_fn(const void *table, uint32_t id, const void *value);

static void index_grow(struct intern_index *index)
{
    size_t capacity = MAX(64, index->capacity * 2);
    uint64_t *slots = alloc_zeroed(capacity, sizeof(*slots));
    for (size_t i = 0; i < index->capacity; i++) {
        if (!index->slots[i])
            continue;
        size_t slot = (index->slots[i] >> 32) & (capacity - 1);
        while (slots[slot])
            slot = (slot + 1) & (capacity - 1);
        slots[slot] = index->slots[i];
    }
    free(index->slots);
    index->slots = slots;
    index->capacity = capacity;
}

/* Returns the id of the value's equal, or enters and returns `new_id`. */
static inline uint32_t index_intern(struct intern_index *index, uint32_t hash, equal_fn *equal,
                                    const void *table, const void *value, uint32_t new_id)
{
    if (index->count * 3 >= index->capacity * 2)
        index_grow(index);
    hash |= 1U << 31; /* keeps the slot of id 0 from looking free */
    size_t mask = index->capacity - 1, slot = hash & mask;
    for (; index->slots[slot]; slot = (slot + 1) & mask)
        if (index->slots[slot] >> 32 == hash && equal(table, (uint32_t)index->slots[slot], value))
            return (uint32_t)index->slots[slot];
    index->slots[slot] = (uint64_t)hash << 32 | new_id;
    index->count++;
    return new_id;
}

void row_table_init(struct row_table *table, size_t row_size, size_t key_size)
{
    *table = (struct row_table){.row_size = row_size, .key_size = key_size};
    void *none = alloc_zeroed(1, row_size);
    row_table_intern(table, none);
    free(none);
}

void row_table_deinit(struct row_table *table)
{
    free(table->rows);
    free(table->index.slots);
    *table = (struct row_table){0};
}

uint32_t row_table_append(struct row_table *table, const void *row)
{
    table->rows = array_grown(table->rows, &table->capacity, table->count + 1, table->row_size);
    memcpy(row_table_at(table, table->count), row, table->row_size);
    return table->count++;
}

static bool row_equals(const void *rows, uint32_t id, const void *row)
{
    const struct row_table *table = rows;
    return memcmp(row_table_at(table, id), row, table->key_size) == 0;
}

uint32_t row_table_intern(struct row_table *table, const void *row)
{
    uint32_t id = index_intern(&table->index, hash_bytes(row, table->key_size), row_equals, table,
                               row, table->count);
    return id == table->count ? row_table_append(table, row) : id;
}

void string_table_init(struct string_table *table)
{
    *table = (struct string_table){0};
    string_table_intern(table, "");
}

void string_table_deinit(struct string_table *table)
{
    array_for_each(string, &table->strings)
        free(*string);
    array_deinit(&table->strings);
    free(table->index.slots);
    table->index = (struct intern_index){0};
}

static bool string_equals(const void *table, uint32_t id, const void *text)
{
    return strcmp(string_table_at(table, id), text) == 0;
}

uint32_t string_table_intern(struct string_table *table, const char *text)
{
    if (!text)
        text = "";
    uint32_t id = index_intern(&table->index, hash_bytes(text, strlen(text)), string_equals, table,
                               text, table->strings.count);
    if (id == table->strings.count)
        array_push(&table->strings, string_copy(text));
    return id;
}
