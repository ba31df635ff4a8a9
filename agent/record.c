#include "agent/record.h"

#include <stdlib.h>
#include <string.h>

#include "common/agent_wire.h"

void record_deinit(struct record *record)
{
    free(record->bytes);
    *record = (struct record){0};
}

void record_put_bytes(struct record *record, const void *bytes, size_t size)
{
    size_t needed = record->size + size;
    if (needed > record->capacity && !record->overflowed) {
        size_t capacity = 2 * needed + 1024;
        uint8_t *grown = needed <= AGENT_MAX_RECORD_SIZE ? realloc(record->bytes, capacity) : NULL;
        record->overflowed = !grown;
        if (grown) {
            record->bytes = grown;
            record->capacity = capacity;
        }
    }
    record->overflowed |= needed > AGENT_MAX_RECORD_SIZE;
    if (record->overflowed)
        return;
    memcpy(record->bytes + record->size, bytes, size);
    record->size = needed;
}

void record_put_number(struct record *record, uint64_t number)
{
    uint8_t bytes[10];
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = number | 0x80;
    bytes[size++] = number;
    record_put_bytes(record, bytes, size);
}

void record_put_string(struct record *record, const char *text)
{
    record_put_bytes(record, text ? text : "", text ? strlen(text) + 1 : 1);
}
