/* -search-dir: where the user keeps debug files and unstripped binaries. */
#pragma once

#include "cli/arguments.h"
#include "result/finalize.h"

#define SEARCH_DIR_OPTION                                                                          \
    {                                                                                              \
        .name = "search-dir", .argument = "DIR", .is_repeatable = true,                            \
        .help = "Look in and below this folder for debug files and unstripped binaries, which "    \
                "must have the same build id."                                                     \
    }

/* Empty if the option was not given. */
struct debug_folders *search_dirs_read(const struct arguments *arguments, struct error *error);
/* If the option was given, improves the names of an opened result, and stores nothing. */
bool search_dirs_apply(const struct arguments *arguments, struct result *result,
                       struct error *error);

/* Says which modules gained, and which still lack symbols. */
void describe_finalizing(const struct result *result, const struct debug_folders *folders,
                         const struct finalize_outcome *outcome);
