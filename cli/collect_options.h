/* The options of `-collect`, and what they ask of the collector. */
#pragma once

#include "cli/arguments.h"
#include "collector/collection.h"

extern const struct choices analysis_types;
extern const struct cli_option collect_option_table[];

/* Fills in all but `agent_path`. The strings point into `arguments`' own. */
bool collect_options_parse(const struct arguments *arguments, struct collection_options *options,
                           struct error *error);
