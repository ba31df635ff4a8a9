/* Sums weights of stacks by frame, so that each group of frames counts once in a stack. */
#pragma once

#include "report/profile.h"

struct frame_total {
    uint64_t total; /* of the stacks in which it is the outermost of its group */
    uint64_t self;
    uint64_t count; /* goes with `self` */
    bool is_listed;
};

struct frame_totals {
    ARRAY(uint32_t) frames; /* those with any weight */
    struct frame_total *of_frame;

    const struct stack_row *stacks;
    size_t stack_count, frame_count;
    /* By stack. */
    const bool *is_outermost;
    bool *is_on_path;
    uint64_t *from_branches;
};

/* Borrows `is_outermost`: see report/outermost.h. */
void frame_totals_init(struct frame_totals *totals, const struct result *result,
                       const bool *is_outermost);
void frame_totals_deinit(struct frame_totals *totals);

/* Replaces the sums. It costs by the stacks under these weights, not by those of the result. */
void frame_totals_sum(struct frame_totals *totals, const struct stack_weight *weights,
                      size_t count);
