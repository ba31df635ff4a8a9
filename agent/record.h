/* The body of one record, while it is built. All zeroes is empty. */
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
void record_put_number(struct record *record, uint64_t number);
/* NULL counts as empty. */
void record_put_string(struct record *record, const char *text);
