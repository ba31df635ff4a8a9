/* The loops of one function's machine code, from its control flow. */
#pragma once

#include "native/code_copy.h"
#include "native/disassembler.h"

struct machine_loop {
    uint32_t outer;  /* 0 if it has none */
    uint32_t header; /* the index of the instruction at which it is entered */
    /* The address of the branch that tells best which loop of the source this is. */
    uint64_t test_address;
};

struct machine_loops {
    ARRAY(struct machine_loop) list; /* loop 0 is none */
    uint32_t *innermost;             /* by instruction */
};

struct machine_loops machine_loops_find(const struct code_copy *copy,
                                        const struct disassembly *code);
void machine_loops_deinit(struct machine_loops *loops);
