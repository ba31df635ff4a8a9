/* A growable array. All zeroes is empty. Growing it invalidates pointers to its items. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

static inline void *array_grown(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (items && needed <= *capacity)
        return items;
    *capacity = MAX(needed, 2 * *capacity + 4);
    return alloc_resize(items, *capacity, item_size);
}

#define array_reserve(array, needed)                                                               \
    ((array)->items =                                                                              \
         array_grown((array)->items, &(array)->capacity, needed, sizeof(*(array)->items)))

/* The item comes last and is variadic, so that it can be a compound literal. */
#define array_push(array, ...)                                                                     \
    (array_reserve(array, (array)->count + 1), (array)->items[(array)->count] = (__VA_ARGS__),     \
     (void)(array)->count++)

/* Replaces `removed` items at `index` by `added` uninitialised ones. */
#define array_splice(array, index, removed, added)                                                 \
    (array_reserve(array, (array)->count - (removed) + (added)),                                   \
     memmove((array)->items + (index) + (added), (array)->items + (index) + (removed),             \
             ((array)->count - (index) - (removed)) * sizeof(*(array)->items)),                    \
     (void)((array)->count = (array)->count - (removed) + (added)))

#define array_sort(array, compare)                                                                 \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, sizeof(*(array)->items), compare)  \
                        : (void)0)

#define array_deinit(array) (free((array)->items), (void)memset(array, 0, sizeof(*(array))))

#define array_for_each(item, array)                                                                \
    for (__auto_type item = (array)->items; item && item < (array)->items + (array)->count; item++)

/* For a binary search among `count` items that are not in the cache. */
#define prefetch_next_probes(first, count)                                                         \
    (__builtin_prefetch((first) + (count) / 4),                                                    \
     __builtin_prefetch((first) + (count) / 2 + (count) / 4))

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
