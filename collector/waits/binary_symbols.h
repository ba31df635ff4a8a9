/* The symbols of the targets' binaries, for the thread that unwinds. No debug file is read. */
#pragma once

#include "collector/code/address_space.h"

/* All zeroes is empty. It holds the binaries that it was asked about. */
struct binary_symbols {
    struct map by_binary;
};

void binary_symbols_deinit(struct binary_symbols *symbols);
/* Lets go of the binaries that nothing else holds. */
void binary_symbols_sweep(struct binary_symbols *symbols);

/* As in the file, or "". */
const char *binary_symbols_function(struct binary_symbols *symbols, struct binary *binary,
                                    uint64_t vaddr);
/* By the unwind tables; or 0. */
uint64_t binary_symbols_function_start(struct binary_symbols *symbols, struct binary *binary,
                                       uint64_t vaddr);
/* `name` or `name+16` for an address in a global variable, or NULL. Free it. */
char *binary_symbols_variable(struct binary_symbols *symbols, struct address_space *space,
                              uint64_t address);
