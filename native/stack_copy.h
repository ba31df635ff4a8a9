/* Bytes of a thread's stack, as they were at a sample. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "common/array.h"

struct stack_reads {
    struct stack_word {
        uint64_t address;
        uint64_t value;
    } * items;
    size_t count;
    size_t capacity;
};

struct stack_copy {
    uint64_t address; /* of the first byte, in the target */
    const uint8_t *bytes;
    size_t size;
    struct stack_reads *reads; /* where each word that is read gets noted; or NULL */
};

static inline uint64_t stack_copy_end(const struct stack_copy *stack)
{
    return stack->address + stack->size;
}

static inline bool stack_copy_read(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - stack->address;
    if (stack->size < sizeof(*word) || offset > stack->size - sizeof(*word))
        return false;
    memcpy(word, stack->bytes + offset, sizeof(*word));
    if (stack->reads)
        array_push(stack->reads, (struct stack_word){address, *word});
    return true;
}
