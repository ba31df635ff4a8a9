#pragma once

#include "result/reader.h"

/* Ids of functions. They are listed together: overloads, say, or the parts of a split one. */
struct function_set {
    const uint32_t *ids;
    size_t count;
};

static inline bool function_set_has(struct function_set set, uint32_t function)
{
    for (size_t i = 0; i < set.count; i++)
        if (set.ids[i] == function)
            return true;
    return false;
}

/*
 * The functions with this name or full name. Its package, class or namespace may be left out if
 * that leaves one name. The caller frees the ids. A failure is a usage error that offers names.
 */
bool function_set_find(const struct result *result, const char *name, struct function_set *set,
                       struct error *error);
