#pragma once

#include "cli/arguments.h"
#include "cli/suggest.h"

/* Reads `-source-search-dir` into a list that ends with NULL. */
bool source_dirs_read(const struct arguments *arguments, struct word_list *dirs,
                      struct error *error);
/* As a result keeps them: absolute, and joined by colons. `*joined` is NULL without any. */
bool source_dirs_join(const struct arguments *arguments, char **joined, struct error *error);

#define SOURCE_SEARCH_DIR_OPTION                                                                   \
    {                                                                                              \
        .name = "source-search-dir", .argument = "DIR", .is_repeatable = true,                     \
        .help = "Look for source files in this folder, project or source jar too."                 \
    }
