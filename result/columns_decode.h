/* Turns the stored columns of a chunk into rows, a block at a time. Internal to result/. */
#pragma once

#include "result/schema.h"

enum {
    /* So many rows stay in the fastest cache while their columns are filled in and they are used.
     */
    BLOCK_ROWS = 256,
};

/* Translates what one segment stores to what the whole result uses. */
struct translation {
    const uint32_t *ids[FIRST_EVENT_TABLE]; /* NULL where they are the same */
    size_t id_count[FIRST_EVENT_TABLE];
    uint64_t time_offset_us;
    struct prediction *prediction; /* the segment's; samples need none */
};

/* Gets at most BLOCK_ROWS rows, and may change them. */
typedef void row_block_visitor(void *context, void *rows, size_t count);

/*
 * Checks and translates every value but COLUMN_EARLIER ones, which come out as ids of the segment.
 * `first_id` is that of the first row. Some blocks may have been visited before a failure.
 */
bool columns_decode(const struct table_schema *schema, struct cursor *in, size_t first_id,
                    const struct translation *translation, row_block_visitor *visit, void *context,
                    struct error *error);
