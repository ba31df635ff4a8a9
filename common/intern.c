#include "common/intern.h"

#include <stdbool.h>

#include "common/hash.h"

typedef bool equal_fn(const void *table, uint32_t id, const void *value);

enum {
    INDEXING_BATCH = 32
};

static void index_place(struct intern_index *index, uint64_t entry)
{
    size_t mask = index->capacity - 1, slot = (entry >> 32) & mask;
    while (index->slots[slot])
        slot = (slot + 1) & mask;
    index->slots[slot] = entry;
}

static bool index_has_room(const struct intern_index *index, size_t more)
{
    return (index->count + more) * 3 <= index->capacity * 2;
}

static void index_make_room(struct intern_index *index, size_t more)
{
    struct intern_index old = *index;
    while (!index_has_room(index, more))
        index->capacity = MAX(64, index->capacity * 2);
    index->slots = alloc_zeroed(index->capacity, sizeof(*index->slots));
    alloc_prepare(index->slots, index->capacity * sizeof(*index->slots));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            index_place(index, old.slots[i]);
    free(old.slots);
}

static uint64_t index_entry(uint32_t hash, uint32_t id)
{
    /* The bit keeps the entry of id 0 from looking free. */
    return (uint64_t)(hash | 1U << 31) << 32 | id;
}

static const uint64_t *first_slot(const struct intern_index *index, uint32_t hash)
{
    return &index->slots[(index_entry(hash, 0) >> 32) & (index->capacity - 1)];
}

/* Returns the id of the value's equal, or enters and returns `new_id`. */
static inline uint32_t index_intern(struct intern_index *index, uint32_t hash, equal_fn *equal,
                                    const void *table, const void *value, uint32_t new_id)
{
    if (!index_has_room(index, 1))
        index_make_room(index, 1);
    uint64_t entry = index_entry(hash, new_id);
    size_t mask = index->capacity - 1, slot = (entry >> 32) & mask;
    for (; index->slots[slot]; slot = (slot + 1) & mask)
        if (index->slots[slot] >> 32 == entry >> 32 &&
            equal(table, (uint32_t)index->slots[slot], value))
            return (uint32_t)index->slots[slot];
    index->slots[slot] = entry;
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

void *row_table_add_unhashed(struct row_table *table, size_t count)
{
    table->rows = array_grown(table->rows, &table->capacity, table->count + count, table->row_size);
    table->unhashed += count;
    table->count += count;
    return row_table_at(table, table->count - count);
}

/* In batches, so that their slots are fetched from memory side by side. */
static void index_unhashed_rows(struct row_table *table)
{
    struct intern_index *index = &table->index;
    if (!index_has_room(index, table->unhashed))
        index_make_room(index, table->unhashed);
    index->count += table->unhashed;
    while (table->unhashed) {
        uint64_t entries[INDEXING_BATCH];
        size_t size = MIN(table->unhashed, COUNT_OF(entries));
        for (size_t i = 0, id = table->count - table->unhashed; i < size; i++, id++) {
            entries[i] = index_entry(hash_bytes(row_table_at(table, id), table->key_size), id);
            __builtin_prefetch(first_slot(index, entries[i] >> 32));
        }
        for (size_t i = 0; i < size; i++)
            index_place(index, entries[i]);
        table->unhashed -= size;
    }
}

uint32_t row_table_append(struct row_table *table, const void *row)
{
    if (table->unhashed)
        index_unhashed_rows(table);
    table->rows = array_grown(table->rows, &table->capacity, table->count + 1, table->row_size);
    memcpy(row_table_at(table, table->count), row, table->row_size);
    return table->count++;
}

static bool row_equals(const void *rows, uint32_t id, const void *row)
{
    const struct row_table *table = rows;
    return memcmp(row_table_at(table, id), row, table->key_size) == 0;
}

uint32_t row_table_intern_hashed(struct row_table *table, const void *row, uint32_t hash)
{
    if (table->unhashed)
        index_unhashed_rows(table);
    uint32_t id = index_intern(&table->index, hash, row_equals, table, row, table->count);
    return id == table->count ? row_table_append(table, row) : id;
}

uint32_t row_table_intern(struct row_table *table, const void *row)
{
    return row_table_intern_hashed(table, row, hash_bytes(row, table->key_size));
}

void row_table_prefetch(const struct row_table *table, const uint32_t *hashes, size_t count)
{
    const struct intern_index *index = &table->index;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(first_slot(index, hashes[i]));
    for (size_t i = 0; i < count; i++) {
        uint64_t entry = *first_slot(index, hashes[i]);
        bool matches = entry >> 32 == index_entry(hashes[i], 0) >> 32;
        __builtin_prefetch(row_table_at(table, matches ? (uint32_t)entry : 0));
    }
}

static void intern_batch(struct row_table *table, const char *rows, size_t count, uint32_t *ids)
{
    for (size_t i = 0; i < count; i++)
        ids[i] = hash_bytes(rows + i * table->row_size, table->key_size);
    row_table_prefetch(table, ids, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = row_table_intern_hashed(table, rows + i * table->row_size, ids[i]);
}

void row_table_intern_all(struct row_table *table, const void *rows, size_t count, uint32_t *ids)
{
    for (size_t first = 0; first < count; first += INDEXING_BATCH)
        intern_batch(table, (const char *)rows + first * table->row_size,
                     MIN(count - first, (size_t)INDEXING_BATCH), ids + first);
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

static uint32_t intern_hashed_string(struct string_table *table, const char *text, uint32_t hash)
{
    uint32_t id =
        index_intern(&table->index, hash, string_equals, table, text, table->strings.count);
    if (id == table->strings.count)
        array_push(&table->strings, string_copy(text));
    return id;
}

uint32_t string_table_intern(struct string_table *table, const char *text)
{
    if (!text)
        text = "";
    return intern_hashed_string(table, text, hash_bytes(text, strlen(text)));
}

void string_table_intern_all(struct string_table *table, const char *texts, size_t count,
                             uint32_t *ids)
{
    const struct intern_index *index = &table->index;
    for (const uint32_t *end = ids + count; ids < end;) {
        const char *batch[INDEXING_BATCH];
        size_t size = MIN((size_t)(end - ids), COUNT_OF(batch));
        for (size_t i = 0; i < size; i++) {
            size_t length = strlen(batch[i] = texts);
            ids[i] = hash_bytes(texts, length);
            __builtin_prefetch(first_slot(index, ids[i]));
            texts += length + 1;
        }
        for (size_t i = 0; i < size; i++)
            __builtin_prefetch(string_table_at(table, (uint32_t)*first_slot(index, ids[i])));
        for (size_t i = 0; i < size; i++, ids++)
            *ids = intern_hashed_string(table, batch[i], *ids);
    }
}
