/* One frame of an unwound stack. Native and kernel frames get their names later. */
#pragma once

#include "collector/code/names.h"
#include "common/array.h"

enum frame_kind {
    FRAME_NAMED,
    FRAME_NATIVE,
    FRAME_KERNEL
};

struct frame {
    union {
        struct code_name *name; /* FRAME_NAMED */
        struct binary *binary;  /* FRAME_NATIVE */
    };
    uint64_t address; /* as in struct frame_row, and so are the fields below */
    uint32_t line;
    uint32_t bytecode;
    uint32_t compilation; /* of a compiled leaf: its number in this collection; or 0 */
    uint8_t kind;
    uint8_t tier;
    bool inlined;
};

/* What a result keeps of a compilation's number. Along with an address, a few bits are enough. */
static inline uint16_t stored_compilation(uint32_t compilation)
{
    return compilation ? 1 + compilation % 127 : 0;
}

/* The leaf comes first. */
struct frame_list {
    ARRAY(struct frame) frames;
};

static inline void frame_list_add(struct frame_list *list, struct frame frame)
{
    array_push(&list->frames, frame);
}

enum {
    MAX_INLINE_DEPTH = 256
};
