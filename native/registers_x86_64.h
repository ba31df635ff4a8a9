/* A thread's registers, numbered as DWARF numbers them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum register_id {
    REGISTER_RAX,
    REGISTER_RDX,
    REGISTER_RCX,
    REGISTER_RBX,
    REGISTER_RSI,
    REGISTER_RDI,
    REGISTER_RBP,
    REGISTER_RSP,
    REGISTER_R8,
    REGISTER_R9,
    REGISTER_R10,
    REGISTER_R11,
    REGISTER_R12,
    REGISTER_R13,
    REGISTER_R14,
    REGISTER_R15,
    REGISTER_RIP,
    REGISTER_COUNT,

    REGISTER_PC = REGISTER_RIP,
    REGISTER_SP = REGISTER_RSP,
    REGISTER_FP = REGISTER_RBP,
};

#define REGISTER_BIT(id) (1U << (id))
#define REGISTERS_ALL (REGISTER_BIT(REGISTER_COUNT) - 1)
#define REGISTERS_CALLEE_SAVED                                                                     \
    (REGISTER_BIT(REGISTER_RBX) | REGISTER_BIT(REGISTER_RBP) | REGISTER_BIT(REGISTER_R12) |        \
     REGISTER_BIT(REGISTER_R13) | REGISTER_BIT(REGISTER_R14) | REGISTER_BIT(REGISTER_R15))

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint32_t known; /* a REGISTER_BIT for each value that is valid; pc and sp always are */
    /* The pc is the next instruction to run (the top frame, or the one under a signal handler),
     * not a return address. */
    bool interrupted;
};

static inline bool register_is_known(const struct registers *registers, enum register_id id)
{
    return registers->known & REGISTER_BIT(id);
}

static inline void register_set(struct registers *registers, enum register_id id, uint64_t value)
{
    registers->value[id] = value;
    registers->known |= REGISTER_BIT(id);
}

static inline void register_forget(struct registers *registers, enum register_id id)
{
    registers->value[id] = 0;
    registers->known &= ~REGISTER_BIT(id);
}
