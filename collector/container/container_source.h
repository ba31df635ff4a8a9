/* Has every process of the target's container sampled, those that enter it later too. */
#pragma once

#include "collector/sources.h"

/*
 * The perf_event cgroup of the container that is the target, or -1 if there is none to use.
 * Rootless podman and Apptainer often make none.
 */
int container_source_open_cgroup(const struct target *target);

/* `sources` already samples the target's first process. It is told of the others. */
struct source *container_source_create(struct target *target, struct sources *sources);
