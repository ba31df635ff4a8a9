/* The types that -collect and -collect-with take, and what each asks of the collector. */
#pragma once

#include "cli/choices.h"
#include "collector/collection.h"

extern const struct choices analysis_types;
extern const struct choices collector_types;

/* `list` has names of `types`, with commas. Comes before the knobs. */
bool analyses_choose(const struct choices *types, const char *list,
                     struct collection_options *options, struct error *error);
/* Comes after them. Refuses what this machine or user cannot have, before the target starts. */
bool analyses_prepare(struct collection_options *options, struct error *error);

/* The ANALYSIS_ bits that `list` stands for; all of them if it is NULL or not valid. */
unsigned analyses_bits(const struct choices *types, const char *list);
