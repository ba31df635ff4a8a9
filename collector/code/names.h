/*
 * Names of generated code: Java methods, stubs and markers. Equal names are one object. Only the
 * unwinding thread counts references; the recorder reads names while they are in its queue.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "collector/code/method_code.h"
#include "common/map.h"
#include "result/java_name.h"
#include "result/model.h"

struct code_name {
    enum function_kind kind;
    uint32_t references;
    const char *name;
    const char *full_name;
    const char *file;
    const char *module; /* of a JIT's function that is not Java; or empty */

    /* Of a Java method. The unwinding thread sets them, and the name owns what is left in them. */
    struct method_loops *_Atomic loops; /* set once */
    struct compiled_copy *_Atomic copies;

    /* The recorder's own. */
    uint64_t segment;
    uint32_t function_id;

    char text[];
};

struct name_pool {
    struct map names;
    struct code_name *unknown;
    struct code_name *unknown_java;
    struct code_name *truncated;
    struct code_name *broken;
    struct code_name *heap_frames;
    uint32_t last_compilation;
    uint64_t sweeps;
    size_t kept_count; /* by the last of them */
};

void name_pool_init(struct name_pool *pool);
void name_pool_deinit(struct name_pool *pool);
/* Frees the names that nobody holds. No queued sample may be left. */
void name_pool_sweep(struct name_pool *pool);

/* A name lasts until the next sweep, or for as long as it is held. */
struct code_name *name_pool_get(struct name_pool *pool, enum function_kind kind, const char *name);

/* A function of a JIT other than the JVM's, which counts as native code. */
struct code_name *name_pool_get_in_module(struct name_pool *pool, const char *module,
                                          const char *name, const char *full_name,
                                          const char *file);

/* NULL if the spelling is not that of a method. */
struct code_name *name_pool_get_java(struct name_pool *pool,
                                     const struct java_method_spelling *spelling);

static inline struct code_name *code_name_hold(struct code_name *name)
{
    if (name)
        name->references++;
    return name;
}

static inline void code_name_release(struct code_name *name)
{
    if (name)
        name->references--;
}
