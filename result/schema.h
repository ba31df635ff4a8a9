/* How each table's rows map to stored columns. Internal to result/. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/buffer.h"
#include "common/cursor.h"
#include "common/error.h"
#include "result/model.h"

enum {
    MAX_COLUMNS = 16,
    MAX_ROWS_PER_CHUNK = 1 << 16,
    MAX_ROWS_PER_TABLE = 1 << 27,
    /* A file can describe any number of equal rows in a few bytes. Real ones take a byte or so. */
    MAX_EVENTS_PER_STORED_BYTE = 32,
    MAX_STRING_SIZE = (1 << 16) - 1,
};

enum column_type {
    COLUMN_NUMBER,
    COLUMN_TIME,      /* microseconds from the part's anchor */
    COLUMN_ENUM,      /* below `argument` */
    COLUMN_REFERENCE, /* an id in the table `argument` */
    COLUMN_EARLIER,   /* the id of an earlier row of this table, stored as the distance back */
};

struct column {
    uint8_t offset;
    uint8_t size;
    uint8_t type;
    uint8_t argument;
    bool as_difference; /* from the row before */
};

struct table_schema {
    char tag[5];
    size_t row_size;
    size_t key_size;
    const struct column *columns; /* a column's index is its stored id */
    size_t column_count;
};

extern const struct table_schema table_schemas[TABLE_COUNT];

/* `first_id` is the id that the first of the rows has in its segment. */
void columns_encode(const struct table_schema *schema, const void *rows, size_t count,
                    size_t first_id, struct buffer *out);

/* Translates what one segment stores to what the whole result uses. */
struct translation {
    const uint32_t *ids[FIRST_EVENT_TABLE];
    size_t id_count[FIRST_EVENT_TABLE];
    uint64_t time_offset_us;
};

/*
 * Replaces the contents of `rows`. Checks and translates every value but COLUMN_EARLIER ones,
 * which come out as ids of the segment.
 */
bool columns_decode(const struct table_schema *schema, struct cursor *in, size_t first_id,
                    const struct translation *translation, struct buffer *rows,
                    struct error *error);
