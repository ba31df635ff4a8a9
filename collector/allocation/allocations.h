/* The source for memory-consumption: allocations in the Java heap and by malloc, and what is live.
 */
#pragma once

#include "collector/source.h"
#include "collector/target.h"

struct source *allocation_source_create(struct target *target, struct error *error);

/*
 * Takes in the records, before any source is drained. The tracker then asks for them as their times
 * come. `software` is the software sampler, or NULL.
 */
void allocation_source_gather(struct source *source, struct source *software);
