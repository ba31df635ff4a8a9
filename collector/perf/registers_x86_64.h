#pragma once

#include <asm/perf_regs.h>

#include "native/registers_x86_64.h"

/* In the order of perf's numbers, which is that of a record. */
static const struct {
    uint8_t perf_number;
    uint8_t id;
} sampled_registers[] = {
    {PERF_REG_X86_AX, REGISTER_RAX},  {PERF_REG_X86_BX, REGISTER_RBX},
    {PERF_REG_X86_CX, REGISTER_RCX},  {PERF_REG_X86_DX, REGISTER_RDX},
    {PERF_REG_X86_SI, REGISTER_RSI},  {PERF_REG_X86_DI, REGISTER_RDI},
    {PERF_REG_X86_BP, REGISTER_RBP},  {PERF_REG_X86_SP, REGISTER_RSP},
    {PERF_REG_X86_IP, REGISTER_RIP},  {PERF_REG_X86_R8, REGISTER_R8},
    {PERF_REG_X86_R9, REGISTER_R9},   {PERF_REG_X86_R10, REGISTER_R10},
    {PERF_REG_X86_R11, REGISTER_R11}, {PERF_REG_X86_R12, REGISTER_R12},
    {PERF_REG_X86_R13, REGISTER_R13}, {PERF_REG_X86_R14, REGISTER_R14},
    {PERF_REG_X86_R15, REGISTER_R15},
};
