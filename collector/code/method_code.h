/* What the unwinding thread learns of a Java method's code, on its way to the recorder. */
#pragma once

#include "common/clock.h"
#include "native/code_copy.h"

struct method_loops {
    size_t count;
    struct method_loop {
        uint32_t first; /* bytecode indexes */
        uint32_t last;
        uint32_t line;
        uint64_t stored_segment; /* the recorder's own */
    } items[];
};

struct compiled_copy {
    struct compiled_copy *next;
    struct code_copy *code;
    uint32_t compilation;
};

/* The recorder forgets a copy that had no sample for so long, so hot code is copied that often. */
#define CODE_COPY_LIFE_NS (300 * NS_PER_S)

/* The recent samples of a piece of code. All zeroes is cold. */
struct warmth {
    uint64_t samples;
    uint64_t since; /* as a count of the samples in code of its kind */
};

/*
 * Says whether the code is worth copying. That takes time, and so waits for a share of the samples
 * that the result may want to keep.
 */
static inline bool warmth_add_sample(struct warmth *warmth, uint64_t kindred_samples,
                                     uint64_t all_samples)
{
    enum {
        SHARE = 200,
        ENOUGH = 50
    };
    if (kindred_samples - warmth->since > (uint64_t)ENOUGH * SHARE)
        *warmth = (struct warmth){.since = kindred_samples};
    return ++warmth->samples >= MIN(2 + all_samples / SHARE, (uint64_t)ENOUGH);
}

static inline void compiled_copies_destroy(struct compiled_copy *copy)
{
    for (struct compiled_copy *next; copy; copy = next) {
        next = copy->next;
        code_copy_destroyp(&copy->code);
        free(copy);
    }
}
