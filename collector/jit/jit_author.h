/* Tells whether a map is wholly what a runtime wrote at our bidding. In doubt, it is not. */
#pragma once

#include <stdbool.h>

#include "collector/jit/jit_file.h"
#include "collector/jit/jit_name.h"

#define PYTHON_INNER_SWITCH "activate_stack_trampoline"

/*
 * `causes` has the JIT_BITs of the runtimes that write only because of us. `runtime` is the one
 * that the process runs, which a map without names is taken to be of.
 */
bool perf_map_is_ours(const struct jit_home *home, int fd, unsigned causes,
                      enum jit_runtime runtime);

bool jitdump_is_dotnets(int fd);
