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

/* Copying takes time, and so waits for a share of the samples that the result may want to keep. */
static inline bool is_worth_copying(uint64_t samples, uint64_t all_samples)
{
    return samples >= MIN(2 + all_samples / 400, UINT64_C(50));
}

static inline void compiled_copies_destroy(struct compiled_copy *copy)
{
    for (struct compiled_copy *next; copy; copy = next) {
        next = copy->next;
        code_copy_destroyp(&copy->code);
        free(copy);
    }
}
