#pragma once

#include <ucontext.h>

#include "common/sample_wire.h"

static inline uint64_t context_stack_pointer(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RSP];
}

static inline void context_copy_registers(const ucontext_t *context, uint64_t *values)
{
    static const uint8_t by_dwarf_number[SAMPLE_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t i = 0; i < SAMPLE_REGISTER_COUNT; i++)
        values[i] = context->uc_mcontext.gregs[by_dwarf_number[i]];
}
