/* Adds the stacks of one segment to those of the result. Internal to result/. */
#pragma once

#include "result/stack_decoder.h"
#include "result/storage.h"

/* All zeroes is none. */
struct segment_stacks {
    struct loaded_segment *segment;
    int fd;
    struct stack_decoder *decoder;
    size_t old_frame_count; /* of the result, before the segment's */
};

/* Before the segment's other tables are loaded. Takes `fd`, and starts to decode. */
struct segment_stacks segment_stacks_begin(const struct result *result,
                                           struct loaded_segment *segment, int fd);
/* After they are, and after the stacks of the segment before. */
bool segment_stacks_finish(const struct segment_stacks *stacks, struct result *result,
                           struct error *error);
void segment_stacks_deinit(struct segment_stacks *stacks);

/* Whether all the result's stacks, loaded or not, are too few for hashing them to matter. */
bool result_has_few_stacks(const struct result *result);
