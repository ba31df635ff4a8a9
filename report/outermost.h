/*
 * A sample counts once in the total of a group of frames, however often the group occurs in its
 * stack: at the outermost occurrence, the one nearest the root.
 */
#pragma once

#include "report/grouping.h"

struct outermost {
    struct partition frames;
    bool *of_stack; /* whether its leaf is such a frame; false for stack 0 */
};

/* Only reads the result, so it may run beside a scan of its samples. */
struct outermost outermost_find(const struct result *result, const struct grouping *grouping);
void outermost_deinit(struct outermost *outermost);
