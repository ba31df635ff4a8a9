/* Steps over a frame of a JIT's code, for which there are no unwind rules. */
#pragma once

#include "collector/jit/jit.h"
#include "collector/unwind/native_step.h"

/* Whether the address follows a call in a JIT's code. */
bool jit_is_return_address(struct jit *jit, struct address_space *space, uint64_t address,
                           uint64_t time_ns);

/* Whether a JIT has named code in this file, as .NET does with its precompiled methods. */
bool jit_knows_file_code(struct jit *jit, const struct mapping *mapping, const struct walk *walk);

/*
 * Adds the frame at the walk's pc and moves to its caller. UNWIND_NO_RULE, with nothing done, if
 * the pc is in no JIT's code.
 */
enum unwind_step jit_step(struct jit *jit, struct walk *walk,
                          const struct return_address_test *test);
