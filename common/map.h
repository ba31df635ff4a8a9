/* A hash map from 64-bit keys to non-NULL pointers, which it does not own. All zeroes is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    void *value;
};

struct map {
    struct map_entry *entries;
    size_t capacity;
    size_t count;
};

void map_deinit(struct map *map);
/* Frees every value too. */
void map_deinit_values(struct map *map);

void *map_get(const struct map *map, uint64_t key);
void map_prefetch_slot(const struct map *map, uint64_t key);
/* Has the first `size` bytes of the keys' values fetched from memory, side by side. */
void map_prefetch(const struct map *map, const uint64_t *keys, size_t count, size_t size);
/* These two return the value that the key had, or NULL. */
void *map_put(struct map *map, uint64_t key, void *value);
void *map_remove(struct map *map, uint64_t key);

struct map_entry *map_next(const struct map *map, const struct map_entry *previous);

/* The map must not gain or lose keys during the loop. */
#define map_for_each(entry, map)                                                                   \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
