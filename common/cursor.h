/*
 * The bounds-checked reader for all untrusted bytes. Integers are little-endian. A read past the
 * end yields zeroes and sets `failed`, which stays set: read a whole record, then check once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *data;
    size_t size;
    size_t offset; /* after a failure, where it happened */
    bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){.data = data, .size = size};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->failed ? 0 : cursor->size - cursor->offset;
}

/* Steps over `size` bytes and returns them in place, or NULL. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, size_t size)
{
    if (cursor->failed || !cursor->data || size > cursor->size - cursor->offset) {
        cursor->failed = true;
        return NULL;
    }
    cursor->offset += size;
    return cursor->data + cursor->offset - size;
}

static inline void cursor_seek(struct cursor *cursor, size_t offset)
{
    if (offset > cursor->size)
        cursor->failed = true;
    else
        cursor->offset = offset;
}

/* Steps over `size` bytes and returns a cursor over just those. */
static inline struct cursor cursor_slice(struct cursor *cursor, size_t size)
{
    const uint8_t *bytes = cursor_bytes(cursor, size);
    return bytes ? cursor_over(bytes, size) : (struct cursor){.failed = true};
}

static inline bool cursor_copy(struct cursor *cursor, void *out, size_t size)
{
    const uint8_t *bytes = cursor_bytes(cursor, size);
    if (bytes)
        memcpy(out, bytes, size);
    else
        memset(out, 0, size);
    return bytes;
}

/* An unsigned integer of at most 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    cursor_copy(cursor, &value, size);
    return value;
}

#define cursor_u8(cursor) ((uint8_t)cursor_uint(cursor, 1))
#define cursor_u16(cursor) ((uint16_t)cursor_uint(cursor, 2))
#define cursor_u32(cursor) ((uint32_t)cursor_uint(cursor, 4))
#define cursor_u64(cursor) cursor_uint(cursor, 8)

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    cursor->failed = true;
    return 0;
}

/* A NUL-terminated string, in place; "" on failure. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    size_t length = left ? strnlen((const char *)cursor->data + cursor->offset, left) : 0;
    const uint8_t *text = cursor_bytes(cursor, length + 1);
    return text ? (const char *)text : "";
}
