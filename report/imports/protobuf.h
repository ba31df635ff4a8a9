/* Reads protocol buffers. A message is a cursor, which fails if the message is malformed. */
#pragma once

#include "common/cursor.h"
#include "report/pprof_fields.h"

struct protobuf_field {
    uint64_t number;
    enum wire_type type;
    uint64_t value;
    struct cursor bytes; /* for a varint its own, as if it were a packed list of one */
};

static inline bool protobuf_next(struct cursor *message, struct protobuf_field *field)
{
    if (!cursor_left(message))
        return false;
    uint64_t key = cursor_varint(message);
    *field = (struct protobuf_field){.number = key >> 3, .type = key & 7};
    size_t start = message->offset;
    if (field->type == WIRE_VARINT) {
        field->value = cursor_varint(message);
        field->bytes = cursor_over(message->data + start, message->offset - start);
    } else if (field->type == WIRE_BYTES) {
        field->bytes = cursor_slice(message, cursor_varint(message));
    } else if (field->type == WIRE_FIXED64 || field->type == WIRE_FIXED32) {
        field->value = cursor_uint(message, field->type == WIRE_FIXED64 ? 8 : 4);
    } else {
        message->failed = true;
    }
    return !message->failed;
}

/* The value of a field that is not repeated; 0 if it is absent. */
static inline uint64_t protobuf_value(struct cursor message, uint64_t number)
{
    uint64_t value = 0;
    for (struct protobuf_field field; protobuf_next(&message, &field);)
        if (field.number == number)
            value = field.value;
    return value;
}
