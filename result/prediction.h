/*
 * Stores frames and stacks by what the earlier ones of their segment make likely. They are most of
 * a result, and their ids mean nothing to a general compressor. Internal to result/.
 */
#pragma once

#include "common/array.h"
#include "result/schema.h"

enum {
    RECENT_CALLEES = 16, /* a cache line */
};

struct function_history {
    uint64_t latest;
    ARRAY(uint64_t) by_function;
};

struct known_stack {
    uint32_t frame;
    uint32_t depth;
};

struct callees {
    uint32_t frames[RECENT_CALLEES]; /* the latest first */
};

/* What one segment has held so far. All zeroes is a new one. */
struct prediction {
    uint64_t newest_function, newest_frame;
    struct function_history columns[MAX_COLUMNS];
    ARRAY(struct callees) callees;
    /* When decoding, which has the callees by frame. */
    ARRAY(struct known_stack) stacks; /* by id, less 1 */
    /* When encoding, which has the callees only of frames that have any. */
    const struct stack_row *stack_rows; /* by id: for the caller to set */
    size_t encoded_stacks;
    ARRAY(uint32_t) callee_places; /* by frame, plus 1 */
};

void prediction_deinit(struct prediction *prediction);
/* Roughly an encoder's memory. */
size_t prediction_bytes(const struct prediction *prediction);

/* Values that follow each other in one column. Those of a column come in the order of the rows. */
struct column_values {
    enum column_coding coding;
    size_t column;
    const uint64_t *keys; /* column 0 of the same rows, known to be in range */
    uint64_t *values;
    size_t count;
};

/* Both work in place, and leave alone a column that is not predicted. */
void prediction_encode(struct prediction *prediction, struct column_values run);
/* Checks a stack's depth, and that its frame is below `frame_limit`; the caller checks the rest. */
bool prediction_decode(struct prediction *prediction, struct column_values run,
                       uint64_t frame_limit, struct error *error);
