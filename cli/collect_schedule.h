/* The options of `-collect` that say when it records, and how much of that is kept. */
#pragma once

#include "cli/arguments.h"
#include "collector/collection.h"

#define BYTES_PER_MB 1e6

extern const struct cli_option collect_schedule_options[];

bool collect_schedule_parse(const struct arguments *arguments, struct collection_options *options,
                            struct error *error);
