/*
 * What a page reads its data from: a JSON header and named columns, mostly of varints. The layout
 * is the header's size in four bytes, the header, and the columns in the order of its `columns`.
 */
#pragma once

#include <jansson.h>

#include "common/buffer.h"

struct packet {
    json_t *header;
    struct buffer columns;
    const char *open_column;
    size_t open_start;
    uint64_t previous;
};

struct packet packet_start(void);
void packet_deinit(struct packet *packet);

/* Takes the reference to `value`. */
void packet_set(struct packet *packet, const char *key, json_t *value);

/* What is put from here on goes to this column. The name must last until the next call. */
void packet_column(struct packet *packet, const char *name);

static inline void packet_put(struct packet *packet, uint64_t value)
{
    buffer_append_varint(&packet->columns, value);
}

/* Puts the difference from the column's previous value, with the sign in the lowest bit. */
void packet_put_step(struct packet *packet, uint64_t value);

/* Makes a column of one member of all rows of a row_table. `put` is one of the two above. */
#define PACKET_PUT_ALL(packet, name, put, table, type, member)                                     \
    do {                                                                                           \
        packet_column(packet, name);                                                               \
        for (size_t row_ = 0; row_ < (table)->count; row_++)                                       \
            put(packet, ((const struct type *)(table)->rows)[row_].member);                        \
    } while (0)

/* Appends the whole packet to `out`. */
void packet_finish(struct packet *packet, struct buffer *out);
