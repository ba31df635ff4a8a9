#pragma once

#include <ucontext.h>

/* Sets the registers that unwinding needs. Unlike getcontext() it is in musl, and makes no call. */
static inline __attribute__((always_inline)) void capture_registers(ucontext_t *context)
{
    __asm__ volatile("mov %%rbx, %c1(%0); mov %%rbp, %c2(%0); mov %%rsp, %c3(%0);"
                     "mov %%r12, %c4(%0); mov %%r13, %c5(%0); mov %%r14, %c6(%0);"
                     "mov %%r15, %c7(%0); lea 0(%%rip), %%rax; mov %%rax, %c8(%0)"
                     :
                     : "D"(context->uc_mcontext.gregs), "i"(8 * REG_RBX), "i"(8 * REG_RBP),
                       "i"(8 * REG_RSP), "i"(8 * REG_R12), "i"(8 * REG_R13), "i"(8 * REG_R14),
                       "i"(8 * REG_R15), "i"(8 * REG_RIP)
                     : "rax", "memory");
}
