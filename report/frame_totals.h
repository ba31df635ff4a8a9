/* Sums weights of stacks by frame, so that each group of frames counts once in a stack. */
#pragma once

#include "report/profile.h"

struct frame_total {
    uint64_t total; /* of the stacks in which no frame of its group is nearer the root */
    uint64_t self;
    uint64_t count; /* goes with `self` */
    bool is_listed;
};

struct frame_totals {
    ARRAY(uint32_t) frames; /* those in the stacks */
    struct frame_total *of_frame;

    const struct stack_row *stacks;
    uint8_t *marks;          /* by stack */
    uint64_t *from_branches; /* by stack */
};

void frame_totals_init(struct frame_totals *totals, const struct result *result,
                       const struct partition *groups);
void frame_totals_deinit(struct frame_totals *totals);

/* Replaces the sums. It costs by the stacks under these weights, not by those of the result. */
void frame_totals_sum(struct frame_totals *totals, const struct stack_weight *weights,
                      size_t count);
