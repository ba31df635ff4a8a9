/* Keeps a look at /proc, whose cost grows with the target, to a small part of a CPU. */
#pragma once

#include <stdbool.h>

#include "common/clock.h"

enum {
    PACE_DUTY = 200
};

/* All zeroes is due. */
struct pace {
    uint64_t due_ns;
    uint64_t start_cpu_ns;
};

static inline bool pace_is_due(const struct pace *pace, uint64_t now_ns)
{
    return now_ns >= pace->due_ns;
}

static inline void pace_begin(struct pace *pace)
{
    pace->start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static inline void pace_end(struct pace *pace, uint64_t now_ns)
{
    uint64_t pause_ns = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - pace->start_cpu_ns) * PACE_DUTY;
    pace->due_ns = now_ns + (pause_ns < NS_PER_S ? pause_ns : NS_PER_S);
}
