/* Machine code as text, with where each instruction leads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/array.h"
#include "common/buffer.h"

enum flow {
    FLOW_NEXT,
    FLOW_PADDING, /* does nothing */
    FLOW_CALL,
    FLOW_BRANCH, /* to its target, or on */
    FLOW_JUMP,
    FLOW_RETURN,
    FLOW_TRAP,
};

struct machine_instruction {
    uint64_t address;
    uint64_t target; /* of a direct call, branch or jump; else 0 */
    uint64_t slot;   /* where an indirect one reads its target, if that is fixed; else 0 */
    uint32_t text;   /* an offset in the texts */
    uint8_t size;
    uint8_t flow;
};

struct disassembly {
    ARRAY(struct machine_instruction) instructions; /* they cover every byte, in order */
    struct buffer texts;
};

/* What cannot be decoded comes out as `.byte`. */
struct disassembly disassemble(const uint8_t *code, size_t size, uint64_t address);
void disassembly_deinit(struct disassembly *disassembly);

static inline const char *disassembly_text(const struct disassembly *disassembly,
                                           const struct machine_instruction *instruction)
{
    return (const char *)disassembly->texts.data + instruction->text;
}

/* The index of the instruction that holds the address, or SIZE_MAX. */
size_t disassembly_find(const struct disassembly *disassembly, uint64_t address);

/*
 * Whether the code starts with a call, branch or jump that has no prefix and says where it leads.
 * Far quicker than disassembling, and gives no text.
 */
bool read_direct_transfer(const uint8_t *code, size_t size, uint64_t address,
                          struct machine_instruction *transfer);
/*
 * The next offset at which the bytes read as such a transfer with a 32-bit distance, or `size`. An
 * offset may lie inside another instruction.
 */
size_t find_far_transfer(const uint8_t *code, size_t size, size_t offset);

/* A quick look for the usual end of a function. False means nothing. */
bool seems_to_have_return(const uint8_t *code, size_t size);
/* The size without the traps that fill up its end. */
size_t size_without_filling(const uint8_t *code, size_t size);
