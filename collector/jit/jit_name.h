/* What a runtime's spelling of a function says: whose it is, and a name that reads well. */
#pragma once

#include "collector/code/names.h"

enum jit_runtime {
    JIT_OTHER,
    JIT_PYTHON,
    JIT_V8,
    JIT_DOTNET,
    JIT_RUNTIME_COUNT,
};

#define JIT_BIT(runtime) (1U << (runtime))

enum jit_runtime jit_runtime_of(const char *spelling);
/* The runtime that a program or library is by its file's name, or JIT_OTHER. */
enum jit_runtime jit_runtime_of_file(const char *path);

/*
 * `file` and `module` are what the runtime reported beside the spelling, or empty. Sets `line` to
 * that of the function's start, or 0.
 */
struct code_name *jit_name_get(struct name_pool *pool, const char *spelling, const char *file,
                               const char *module, uint32_t *line);
