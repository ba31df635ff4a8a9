#pragma once

#include "common/buffer.h"

/* Appends a Java char as the JVM writes it, which text_append_printable() understands. */
static inline void append_modified_utf8(struct buffer *out, uint16_t unit)
{
    if (unit > 0 && unit < 0x80) {
        buffer_append_byte(out, unit);
        return;
    }
    if (unit >= 0x800)
        buffer_append_byte(out, 0xe0 | unit >> 12);
    buffer_append_byte(out, unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3f) : 0xc0 | unit >> 6);
    buffer_append_byte(out, 0x80 | (unit & 0x3f));
}
