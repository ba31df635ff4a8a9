/* Steps over a frame of an ELF file's code. */
#pragma once

#include "collector/unwind/walk.h"

/* Whether the address, in an ELF file's code, follows a call or returns from a signal handler. */
bool native_is_return_address(struct address_space *space, uint64_t address);

/* Judges a proposed return address, in whatever kind of code the process has. */
struct return_address_test {
    bool (*passes)(void *context, uint64_t address);
    void *context;
};

/* Adds the frame at the walk's pc, which lies in `mapping`, and moves to its caller. */
enum unwind_step native_step(struct walk *walk, const struct mapping *mapping,
                             const struct return_address_test *test);
