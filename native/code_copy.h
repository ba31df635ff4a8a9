/* The machine code of one function or compilation, with what it takes to read it anywhere. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"
#include "common/cleanup.h"
#include "common/intern.h"

enum {
    MAX_CODE_COPY_SIZE = 256 << 10,
    MAX_PLACE_DEPTH = 256,
};

struct code_location {
    const char *name;
    const char *full_name;
    uint32_t line;
};

/* From `offset` on, the code is at this location, in a function inlined `depth` times. */
struct code_place {
    struct code_location location;
    uint32_t offset;
    uint32_t depth;
    uint32_t caller; /* the index of the place that it is inlined at */
};

struct code_call {
    uint32_t offset;
    bool never_returns;
    const char *name;
};

struct code_copy {
    uint64_t address;
    uint32_t compile_id; /* 0 for native code */
    struct buffer bytes;
    ARRAY(struct code_place) places; /* by offset, then depth */
    ARRAY(struct code_call) calls;   /* by offset */
    struct string_table texts;       /* printable */
};

struct code_copy *code_copy_create(uint64_t address);
void code_copy_destroy(struct code_copy *copy);
DEFINE_CLEANUP(struct code_copy, code_copy_destroy)

/* These three copy the names. They ignore what is out of order. */
void code_copy_add_place(struct code_copy *copy, uint32_t offset, uint32_t depth,
                         struct code_location location);
/* Adds as few places as it takes. The outermost function comes first. */
void code_copy_add_chain(struct code_copy *copy, uint32_t offset, const struct code_location *chain,
                         size_t count);
void code_copy_add_call(struct code_copy *copy, struct code_call call);

/* The functions at an address, the outermost first. Returns how many there are. */
size_t code_copy_chain_at(const struct code_copy *copy, uint64_t address,
                          struct code_location chain[MAX_PLACE_DEPTH]);
/* NULL if unknown. */
const struct code_call *code_copy_call_at(const struct code_copy *copy, uint64_t address);

static inline bool code_copy_holds(const struct code_copy *copy, uint64_t address)
{
    return address - copy->address < copy->bytes.size;
}
