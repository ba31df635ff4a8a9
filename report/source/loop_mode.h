/* Makes frames of loops, named `[Loop at line N in F]`. */
#pragma once

#include "report/modes.h"

/*
 * Must be the map's first pass, since it needs the inlined frames. With a frame as `outside`, the
 * functions go, and that frame stands for a stack without loops.
 */
void loop_mode_apply(struct stack_map *map, uint32_t outside, const char *const *binary_dirs);
