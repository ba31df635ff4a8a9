/* The processes of one container, which it can gain from outside, as by `docker exec`. */
#pragma once

#include "collector/container/container.h"
#include "collector/procfs.h"
#include "common/map.h"

struct container_members {
    struct container container;
    struct map processes; /* all that there are, by pid */
    bool is_empty;        /* none of them runs in the container */
    uint64_t scanned_ns;
};

void container_members_deinit(struct container_members *members);
/* Looks through /proc, and adds to `newcomers` the members that no earlier scan found. */
void container_members_scan(struct container_members *members, uint64_t now_ns,
                            struct pid_list *newcomers);
