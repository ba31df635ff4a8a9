/*
 * Finishes a stack that is deeper than its copy from the thread's live memory.
 *
 * The thread has moved on since the sample, so the live stack counts only if it still holds the
 * end of the copy. In a recursion that proves little, since the same frames repeat under any root.
 * So each reading is also compared with the one before: if both fit the copy and yet differ, the
 * thread has to show a longer run of agreeing readings before we trust it.
 *
 * A root that is seldom used escapes that too. So in a plain recursion the calls in the copy, up
 * to its leaf, must also have been seen in the live stack.
 */
#pragma once

#include "collector/target_memory.h"
#include "common/buffer.h"
#include "common/map.h"
#include "native/stack_copy.h"

/* One per thread. All zeroes is new. */
struct deep_stack {
    struct live_reading {
        uint64_t address;
        struct buffer bytes;
    } current, previous;
    uint64_t drain; /* in which `current` was read */
    size_t reach;   /* how much to read */
    uint64_t agreeing;
    uint64_t counted_drain;
    unsigned conflicts;
    struct map seen_calls; /* during the present run of agreeing readings */
};

void deep_stack_deinit(struct deep_stack *deep);

/* Joins the copy and the live rest in `joined`, if they fit together. */
bool deep_stack_extend(struct deep_stack *deep, struct target_memory *memory, uint64_t drain,
                       const struct stack_copy *copy, struct buffer *joined);
/* Reads more the next time; false at the limit, or if the stack's memory ended anyway. */
bool deep_stack_reach_further(struct deep_stack *deep);

struct stack_copy deep_stack_live(const struct deep_stack *deep);
/* The reading before, if it fits the copy too; or an empty stack. */
struct stack_copy deep_stack_rival(const struct deep_stack *deep, const struct stack_copy *copy);
/* Told whether the rival gave the same frames, says whether to trust them. */
bool deep_stack_judge(struct deep_stack *deep, bool rival_agrees);
/*
 * Whether a copy's calls, of which `calls` is a hash, are known to occur under the live root.
 * `are_live` says that the current reading holds them.
 */
bool deep_stack_has_seen(struct deep_stack *deep, uint64_t calls, bool are_live);
