#pragma once

#include "collector/code/binary.h"

/*
 * Rebuilds a file that was deleted or replaced from what a process has loaded of it: enough for
 * unwind rules and exported symbols. Leaves `out` empty if it cannot.
 */
void loaded_elf_copy(struct target_memory *memory, const struct mapping_event *mapping,
                     struct buffer *out);
