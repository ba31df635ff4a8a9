/*
 * The last stack that was queued for each thread. Its next one mostly starts the same, and then
 * only the rest has to be queued and named. Internal to the recorder.
 */
#pragma once

#include "collector/record/frame_namer.h"

/* All zeroes is empty. Each begins at its root. */
struct last_stacks {
    struct frame_list slots[STACK_SLOTS];
};

void last_stacks_deinit(struct last_stacks *stacks);

/* Makes `stack` the last one of its slot, and says how much of it is new. */
struct stack_news last_stacks_replace(struct last_stacks *stacks, uint32_t tid,
                                      const struct frame_list *stack);
