/* What `-collect io` records beside waits. */
#pragma once

#include "collector/sources.h"

/* Comes after the sampler. What cannot be had is left out, with a warning. */
void io_sources_add(struct sources *sources, const struct target *target);
