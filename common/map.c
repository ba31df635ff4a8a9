#include "common/map.h"

#include <stdlib.h>

#include "common/alloc.h"
#include "common/hash.h"
#include "common/macros.h"

void map_deinit(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

void map_deinit_values(struct map *map)
{
    map_for_each(entry, map)
        free(entry->value);
    map_deinit(map);
}

static struct map_entry *probe(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1, slot = hash_word(key) & mask;
    while (map->entries[slot].value && map->entries[slot].key != key)
        slot = (slot + 1) & mask;
    return &map->entries[slot];
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? probe(map, key)->value : NULL;
}

void map_prefetch_slot(const struct map *map, uint64_t key)
{
    if (map->count)
        __builtin_prefetch(&map->entries[hash_word(key) & (map->capacity - 1)]);
}

void map_prefetch(const struct map *map, const uint64_t *keys, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++)
        map_prefetch_slot(map, keys[i]);
    for (size_t i = 0; i < count; i++) {
        const char *value = map_get(map, keys[i]);
        for (size_t offset = 0; value && offset < size; offset += CACHE_LINE)
            __builtin_prefetch(value + offset);
    }
}

static void grow(struct map *map)
{
    struct map grown = {.capacity = MAX(8, map->capacity * 2), .count = map->count};
    grown.entries = alloc_zeroed(grown.capacity, sizeof(*grown.entries));
    alloc_prepare(grown.entries, grown.capacity * sizeof(*grown.entries));
    map_for_each(entry, map)
        *probe(&grown, entry->key) = *entry;
    free(map->entries);
    *map = grown;
}

void *map_put(struct map *map, uint64_t key, void *value)
{
    if (map->count * 3 >= map->capacity * 2)
        grow(map);
    struct map_entry *entry = probe(map, key);
    void *previous = entry->value;
    *entry = (struct map_entry){key, value};
    map->count += !previous;
    return previous;
}

void *map_remove(struct map *map, uint64_t key)
{
    struct map_entry *found = map->count ? probe(map, key) : NULL;
    if (!found || !found->value)
        return NULL;
    void *value = found->value;
    /* Entries that probed past the hole move back into it, so that no tombstones pile up. */
    size_t mask = map->capacity - 1, hole = found - map->entries;
    for (size_t slot = (hole + 1) & mask; map->entries[slot].value; slot = (slot + 1) & mask) {
        size_t home = hash_word(map->entries[slot].key) & mask;
        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            map->entries[hole] = map->entries[slot];
            hole = slot;
        }
    }
    map->entries[hole].value = NULL;
    map->count--;
    return value;
}

struct map_entry *map_next(const struct map *map, const struct map_entry *previous)
{
    for (size_t slot = previous ? previous - map->entries + 1 : 0; slot < map->capacity; slot++)
        if (map->entries[slot].value)
            return &map->entries[slot];
    return NULL;
}
