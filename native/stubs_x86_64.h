/* Recognises the few instruction sequences that often have neither a symbol nor an FDE. */
#pragma once

#include "native/elf_image.h"
#include "native/registers_x86_64.h"
#include "native/stack_copy.h"

struct plt_stub {
    uint64_t start_vaddr;
    uint64_t slot_vaddr; /* of the GOT entry that it jumps through */
    bool has_pushed;     /* one word lies above the return address, on the way to lazy binding */
};

bool plt_stub_at(struct elf_image *image, uint64_t vaddr, struct plt_stub *stub);

/* Whether `vaddr` is in the rt_sigreturn call that a signal handler returns to, or just before. */
bool sigreturn_stub_at(struct elf_image *image, uint64_t vaddr);
/* Reads the registers that the kernel saved, given the sp in that call. */
bool sigreturn_stub_read(const struct stack_copy *stack, uint64_t sp, struct registers *registers);
