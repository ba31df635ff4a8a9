/* -source-object: whose source or assembly to print. */
#pragma once

#include "cli/arguments.h"
#include "common/error.h"

#define SOURCE_OBJECT_OPTION                                                                       \
    {                                                                                              \
        .name = "source-object", .argument = "function=NAME",                                      \
        .help = "For hotspots: print this function's source with the time of each line; with "     \
                "-group-by address, its assembly."                                                 \
    }

/* `*function` is NULL if the option was not given. */
bool source_object_read(const struct arguments *arguments, const char **function,
                        struct error *error);
