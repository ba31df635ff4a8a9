/* Samples without perf_event: each process by its agent's signals if it can, or else by ptrace. */
#pragma once

#include "collector/source.h"
#include "collector/target.h"

/* For a target that is launched and not yet released, or attached to. Fails if neither can work. */
struct source *software_source_create(struct target *target, struct error *error);
/* Another source has samples of the process, whose mappings the next drain must report. */
void software_source_expect_samples(struct source *source, pid_t pid);
