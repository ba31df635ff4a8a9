/* A closed set of words, such as the formats or the analysis types. */
#pragma once

#include <stddef.h>

#include "common/error.h"

struct choice {
    const char *name;
    const char *help; /* NULL for an alias, which is accepted but not listed */
};

/* Give either `items` or, for a table that lives elsewhere, `at`. Both end with a NULL name. */
struct choices {
    const char *noun; /* what one of them is, for messages: "format" */
    const struct choice *items;
    struct choice (*at)(size_t index);
};

struct choice choices_at(const struct choices *choices, size_t index);

/* Fails with a usage error that names the nearest valid words. */
bool choices_find(const struct choices *choices, const char *word, size_t *index,
                  struct error *error);

/* Lists them on stdout, one a line with its help. */
void choices_print(const struct choices *choices, int indent);
