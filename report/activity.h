/* Whose work a sample is: Java's, the JIT compiler's, the GC's, native code's or the kernel's. */
#pragma once

#include "result/reader.h"

enum activity {
    ACTIVITY_JAVA,
    ACTIVITY_JIT,
    ACTIVITY_GC,
    ACTIVITY_NATIVE,
    ACTIVITY_KERNEL,
    ACTIVITY_COUNT,
};

/* Covers the stacks that the result has when it is made. */
struct activities {
    const struct result *result;
    bool *is_in_gc; /* by stack, should the VM Thread have it */
};

void activities_init(struct activities *activities, const struct result *result);
void activities_deinit(struct activities *activities);

enum activity activity_of(const struct activities *activities, uint32_t thread, uint32_t stack);
