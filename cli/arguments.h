/*
 * A parsed command line. Options are looked up by their full name, without the dash. All strings
 * point into argv.
 */
#pragma once

#include <stdbool.h>

#include "cli/option.h"
#include "common/array.h"

struct given_option {
    const struct cli_option *option;
    const char *value; /* NULL for a switch */
    bool is_negated;
};

struct arguments {
    const char *subject; /* the action's own argument: `hotspots` in `-report hotspots` */
    ARRAY(struct given_option) options;
    char *const *operands; /* the words after the options; NULL-terminated, never NULL */
};

void arguments_deinit(struct arguments *arguments);

/* The last value given, or `fallback`. */
const char *arguments_value(const struct arguments *arguments, const char *name,
                            const char *fallback);
/* The values of a repeatable option in order, and NULL after the last. */
const char *arguments_value_at(const struct arguments *arguments, const char *name, size_t index);
bool arguments_switch(const struct arguments *arguments, const char *name, bool fallback);
