/* How each table's rows map to stored columns. Internal to result/. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/buffer.h"
#include "common/cursor.h"
#include "common/error.h"
#include "result/limits.h"
#include "result/model.h"

enum {
    MAX_COLUMNS = 16,
};

enum column_type {
    COLUMN_NUMBER,
    COLUMN_TIME,      /* microseconds from the part's anchor */
    COLUMN_ENUM,      /* below `argument` */
    COLUMN_REFERENCE, /* an id in the table `argument` */
    COLUMN_EARLIER,   /* the id of an earlier row of this table, stored as the rows between */
};

enum column_coding {
    CODING_PLAIN,
    CODING_DIFFERENCE, /* from the row before */
    /* See result/prediction.h. */
    CODING_FUNCTION,    /* of a frame, in its column 0 */
    CODING_BY_FUNCTION, /* close to that of the function's previous frame */
    CODING_CALLEE,      /* of a stack: a frame that its caller's frame has called before */

    FIRST_PREDICTED_CODING = CODING_FUNCTION,
};

struct column {
    uint8_t offset;
    uint8_t size;
    uint8_t type;
    uint8_t argument;
    uint8_t coding;
};

struct table_schema {
    char tag[5];
    bool in_planes; /* of bytes, which are faster to read than varints */
    size_t row_size;
    size_t key_size;
    const struct column *columns; /* a column's index is its stored id */
    size_t column_count;
};

extern const struct table_schema table_schemas[TABLE_COUNT];

static inline uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t stored)
{
    return stored >> 1 ^ -(stored & 1);
}

/* Constant sizes let the compiler inline the copies. */
static inline void copy_field(void *to, const void *from, size_t size)
{
    if (size == 8)
        memcpy(to, from, 8);
    else if (size == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, 2);
}

struct prediction;

/* `first_id` is the id that the first of the rows has in its segment. There is at least one. */
void columns_encode(const struct table_schema *schema, const void *rows, size_t count,
                    size_t first_id, struct prediction *prediction, struct buffer *out);
