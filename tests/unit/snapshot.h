/* A sample with all the memory that unwinding it reads, so that it can be unwound again later. */
#pragma once

#include "collector/process/process.h"

/* What unwinds the samples of one process. */
struct rig {
    struct process_commons commons;
    struct unwinder *unwinder;
    struct trail *trail; /* borrowed; or NULL */
    struct frame_list stack;
    uint32_t flags;
};

void rig_init(struct rig *rig);
void rig_deinit(struct rig *rig);
/* Leaves the frames and flags in the rig. */
void rig_unwind(struct rig *rig, struct process *process, const struct raw_sample *sample);
/* One line for each frame of the rig's stack. */
void rig_describe(const struct rig *rig, struct buffer *out);
bool rig_stack_is_whole(const struct rig *rig);

/* Unwinds the sample of a stopped thread afresh, and appends all that it took to `out`. */
void snapshot_capture(struct rig *rig, const struct raw_sample *sample, struct buffer *out);
/* Needs no process, but the same files. `stack_limit` cuts the copy short. False if malformed. */
bool snapshot_replay(struct rig *rig, const struct buffer *snapshot, size_t stack_limit);
