/*
 * A thread's last stack, kept so that the next sample need not unwind the callers that they share.
 *
 * A step depends on its registers, on the words of the stack that it reads, and on the code. So
 * once a walk has the registers of an old step, and all the words that were read from there to the
 * root are unchanged, it would find the same frames again. The code is taken to be the same only
 * for a few milliseconds, and while nothing is known to have changed it.
 */
#pragma once

#include "collector/unwind/walk.h"

struct trail_step {
    uint64_t sp;
    uint64_t registers_hash;
    uint32_t frames; /* how many there are up to this step and with it */
    uint32_t words;  /* likewise */
};

/* One per thread. All zeroes is new. Its arrays begin at the root. */
struct trail {
    uint64_t time_ns;
    uint64_t code_version;
    ARRAY(struct trail_step) steps;
    ARRAY(struct stack_word) words;
    ARRAY(struct frame) frames;
};

/* What the walk in hand has done, from its leaf. All zeroes is new, and it can be used again. */
struct tracing {
    struct trail *trail; /* NULL if this walk follows none */
    size_t valid_steps;  /* of the trail's, and not yet passed */
    size_t joined_steps;
    bool is_spoilt;
    uint32_t leaf_flags;
    ARRAY(struct trail_step) steps; /* their counts leave their own frames and words out */
    struct stack_reads reads;
};

void trail_deinit(struct trail *trail);
void tracing_deinit(struct tracing *tracing);

/*
 * Notes a sample, and says whether it comes soon enough after the last for a trail to be of use.
 * `code_version` must differ if a frame's code, name or binary may have gone since.
 */
bool trail_advance(struct trail *trail, uint64_t time_ns, uint64_t code_version);

/* Has the walk's reads of its stack noted. `trail` may be NULL. */
void tracing_begin(struct tracing *tracing, struct trail *trail, struct walk *walk);
/* How much of the copy, from its start, is not as it was on the trail. */
size_t tracing_new_size(const struct tracing *tracing, const struct stack_copy *stack);
/* Call before each step. True if it has added all the frames that were left. */
bool tracing_join(struct tracing *tracing, struct walk *walk);
/* Makes the stack the new trail if it is whole and certain, and else empties the trail. */
void tracing_end(struct tracing *tracing, const struct frame_list *stack, uint32_t flags,
                 bool is_repeatable);
