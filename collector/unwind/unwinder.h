/* Turns a raw sample into one stack of kernel, native and Java frames. */
#pragma once

#include "collector/hotspot/hotspot.h"
#include "collector/raw_sample.h"
#include "collector/unwind/deep_stack.h"
#include "collector/unwind/trail.h"

enum {
    MAX_STACK_DEPTH = 1 << 16
};

/* What is known of the sampled thread's code. */
struct unwind_target {
    struct address_space *space;
    const struct code_map *code_map;
    struct hotspot *jvm;     /* or NULL */
    bool jvm_is_unreadable;  /* there is a JVM, but no reader for it */
    struct deep_stack *deep; /* NULL for no live reads */
    uint64_t drain;          /* counts up from 1; samples that are unwound together share it */
    struct jit *jit;         /* or NULL */
    struct trail *trail;     /* the thread's; or NULL */
    bool expects_java;       /* only a hint */
};

struct unwinder;
/* Without `whole_stacks`, a stack is just its leaf and the frames that the leaf is inlined in. */
struct unwinder *unwinder_create(bool whole_stacks);
void unwinder_destroy(struct unwinder *unwinder);

/*
 * Replaces the contents of `out`, and returns the sample's SAMPLE_BITs. A stack that cannot be
 * finished ends in a marker.
 */
uint32_t unwinder_run(struct unwinder *unwinder, const struct unwind_target *target,
                      const struct raw_sample *sample, struct frame_list *out);
/* Whether the last run met code that had been replaced, or that may soon be without our seeing it.
 */
bool unwinder_met_fleeting_code(const struct unwinder *unwinder);
