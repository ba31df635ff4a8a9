/* `-knob NAME=VALUE`: the settings of an analysis. */
#pragma once

#include "cli/arguments.h"
#include "collector/collection.h"

/*
 * Sets every field of `options` that a knob governs. `options->sampling_mode` comes in as the
 * analysis's default. Warns once about the VTune knobs that mean nothing to prof.
 */
bool knobs_apply(const struct arguments *arguments, struct collection_options *options,
                 struct error *error);

/* Those that go with any of these ANALYSIS_ bits, and NULL after the last. */
const struct cli_option *knobs_at(unsigned analyses, size_t index);
void knobs_print_help(unsigned analyses);
