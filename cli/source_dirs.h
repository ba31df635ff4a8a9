#pragma once

#include "cli/arguments.h"
#include "cli/suggest.h"

/* Reads `-source-search-dir` into a list that ends with NULL. */
bool source_dirs_read(const struct arguments *arguments, struct word_list *dirs,
                      struct error *error);
