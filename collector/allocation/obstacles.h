/* Why a JVM's allocations cannot be sampled, and what would help. */
#pragma once

#include "collector/target.h"

/* These return false, and set `why`, if there is an obstacle. */

/* For a target that has not run yet, as far as that can be known. */
bool obstacles_check_launch(const struct target *target, const struct process *process,
                            struct error *why);
/* True also while it is too early to tell, and for a process that is no JVM. */
bool obstacles_check_running(const struct process *process, uint64_t now_ns, struct error *why);
