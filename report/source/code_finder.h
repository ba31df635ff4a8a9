/* Finds the machine code at a frame: in the result, or else in a binary with the same build id. */
#pragma once

#include "native/machine_loops.h"
#include "result/reader.h"

struct found_code {
    const struct code_copy *copy;
    struct disassembly disassembly;
    struct machine_loops loops;
};

struct code_finder;
/* `search_dirs` is NULL-terminated, or NULL. */
struct code_finder *code_finder_create(const struct result *result, const char *const *search_dirs);
void code_finder_destroy(struct code_finder *finder);
DEFINE_CLEANUP(struct code_finder, code_finder_destroy)

/* The finder owns what it returns, which is the same for all frames in that code; or NULL. */
const struct found_code *code_finder_find(struct code_finder *finder,
                                          const struct frame_row *frame);
