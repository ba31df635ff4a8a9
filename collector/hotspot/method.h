/* Java methods, by the address of their Method. Internal to collector/hotspot/. */
#pragma once

#include "collector/hotspot/jvm.h"

struct method {
    struct code_name *name;
    uint64_t const_method;
    uint64_t pool;
    uint64_t pool_cache;
    uint64_t code_start; /* of its bytecodes */
    uint32_t code_size;
    uint32_t name_index;
    uint64_t unloading_epoch;
    uint64_t reuses;
    uint64_t memory_epoch; /* when it was last compared with the JVM's memory */
    uint64_t certain_from_ns;
    ARRAY(struct line_start {
        uint32_t bytecode_index;
        uint32_t line;
    }) lines; /* they follow it in its block */
};

enum method_check {
    METHOD_TRUST,   /* the caller has a check of its own */
    METHOD_COMPARE, /* a redefinition may have freed it since the last safepoint */
    METHOD_REREAD,
};

/* NULL if no method lies there. Valid until the next call. */
const struct method *method_find(struct hotspot *jvm, uint64_t address, enum method_check check);
void methods_deinit(struct hotspot *jvm);

/*
 * The frame of a method, which may be NULL, at `time_ns`. A negative index means an unknown place.
 * One that cannot be named for sure is `[unknown]`, and sets its reason in `flags`.
 */
struct frame method_frame(const struct hotspot *jvm, const struct method *method,
                          int64_t bytecode_index, uint64_t time_ns, uint32_t *flags);
