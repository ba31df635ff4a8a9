/* Where the results that a command line speaks of lie: -result-dir inside -user-data-dir. */
#pragma once

#include "cli/arguments.h"

#define USER_DATA_DIR_OPTION                                                                       \
    {                                                                                              \
        .name = "user-data-dir", .argument = "DIR",                                                \
        .help = "The folder that holds the results, unless -r is an absolute path. Default: the "  \
                "working directory."                                                               \
    }

const char *result_location_parent(const struct arguments *arguments);
/* The path of the result of that name. The caller frees it. */
char *result_location_of(const struct arguments *arguments, const char *name);
/* The path that `-r` stands for, or else `fallback`, which may be NULL. The caller frees it. */
char *result_location_pattern(const struct arguments *arguments, const char *fallback);
