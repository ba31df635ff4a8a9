/* Growable bytes or text. All zeroes is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/macros.h"

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

void buffer_deinit(struct buffer *buffer);

/* Adds `size` uninitialised bytes and returns them. */
uint8_t *buffer_extend(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_append_byte(struct buffer *buffer, uint8_t byte);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_append_varint(struct buffer *buffer, uint64_t value);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* The contents as a C string, valid until the buffer changes. */
char *buffer_text(struct buffer *buffer);
/* The same, but the caller owns it and the buffer is empty again. */
char *buffer_take_text(struct buffer *buffer);
