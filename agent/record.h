/*
 * The body of one record, while it is built. All zeroes is empty. It may instead start with the
 * caller's own buffer, if all will fit there, and then needs no record_deinit().
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct record {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    bool overflowed; /* too large, or out of memory: it will count as dropped */
};

void record_deinit(struct record *record);
void record_put_bytes(struct record *record, const void *bytes, size_t size);
void record_put_number(struct record *record, uint64_t number);
/* NULL counts as empty. */
void record_put_string(struct record *record, const char *text);
