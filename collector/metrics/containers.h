/* The running containers, by their cgroups, which also count processes that lived only briefly. */
#pragma once

#include <sys/types.h>

#include "collector/metrics/pass.h"

/* All zeroes is empty. */
struct containers {
    ARRAY(struct watched_container) all;
};

void containers_deinit(struct containers *containers);

/* From now on watches the container that this process is in, if it is in one. */
void containers_look_at(struct containers *containers, struct metric_pass *pass, pid_t pid);

void containers_read(struct containers *containers, struct metric_pass *pass,
                     const struct system_metric *cpu, const struct system_metric *memory);
