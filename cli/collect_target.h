/* The options of `-collect` that say what is profiled, and what becomes of it. */
#pragma once

#include "cli/arguments.h"
#include "collector/collection.h"

extern const struct cli_option collect_target_options[];

/* Comes after all other options, since it checks the target against them and looks for it. */
bool collect_target_parse(const struct arguments *arguments, struct collection_options *options,
                          struct error *error);
