/* What an instruction does to the general registers, the stack and the flow of control. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_INSTRUCTION_SIZE = 15,
    NO_REGISTER = 0xff
};

enum operation {
    OP_OTHER,   /* only clobbers */
    OP_COMPARE, /* the source, with anything */
    OP_SET,     /* target = source + value; the source may be absent */
    OP_AND,     /* target &= value */
    OP_LOAD,    /* target = [source + value] */
    OP_STORE,   /* [target + value] = source, which may be absent and so unknown */
    OP_PUSH,    /* the source, or something unknown */
    OP_POP,     /* into the target, or nowhere */
    OP_LEAVE,
    OP_CALL,
    OP_RETURN,
    OP_JUMP,          /* to value */
    OP_BRANCH,        /* to value, or on */
    OP_JUMP_INDIRECT, /* to the source, or somewhere unknown */
    OP_STOP,          /* execution does not go on */
};

struct instruction {
    uint64_t value;
    uint32_t clobbers; /* REGISTER_BITs, for OP_OTHER */
    uint8_t size;
    uint8_t operation;
    uint8_t target;
    uint8_t source;
};

static inline struct instruction instruction_of(enum operation operation, uint8_t target,
                                                uint8_t source, uint64_t value)
{
    return (struct instruction){
        .operation = operation, .target = target, .source = source, .value = value};
}

struct decoder;
struct decoder *decoder_create(void);
void decoder_destroy(struct decoder *decoder);

/* What cannot be decoded is an OP_STOP. */
struct instruction decoder_decode(struct decoder *decoder, const uint8_t *code, size_t size,
                                  uint64_t address);

/* The same without the short cuts for common instructions. */
struct instruction decoder_decode_slowly(struct decoder *decoder, const uint8_t *code, size_t size,
                                         uint64_t address);

enum {
    CALL_SITE_SIZE = 13
};

/*
 * Whether the CALL_SITE_SIZE bytes before `return_address` end in a call. `target` is 0 where the
 * code does not say where the call goes.
 */
bool call_precedes(const uint8_t *code, uint64_t return_address, uint64_t *target);
