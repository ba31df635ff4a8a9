/*
 * The kernel's own account of the targets' CPU time, to compare the samples with. A child's time
 * passes to its parent when that waits for it, so even a child that we never saw is counted.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/map.h"

struct cpu_time {
    uint64_t user_ns;
    uint64_t kernel_ns;
};

/* All zeroes is empty. */
struct account {
    bool with_children;
    struct map entries;
    struct cpu_time ended;
    struct cpu_time reported;
};

void account_deinit(struct account *account);
/* For a process that was running before, counts from now on. */
void account_add(struct account *account, pid_t pid, pid_t parent, bool was_running);
/* The time used since the last call. */
struct cpu_time account_poll(struct account *account);
