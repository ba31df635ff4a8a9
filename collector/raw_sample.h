/* What every sample source yields. The bytes that it points to last for the call only. */
#pragma once

#include <sys/types.h>

#include "native/registers_x86_64.h"
#include "native/stack_copy.h"

struct raw_sample {
    uint64_t time_ns;
    uint64_t weight_ns;
    pid_t pid;
    pid_t tid;
    uint32_t cpu;
    uint64_t source_id;         /* tells apart two sources that sample the same thread on a CPU */
    struct registers registers; /* in user mode; none are known for a thread without one */
    struct stack_copy stack;
    bool stack_is_full;           /* the copy is as large as was asked for */
    const uint64_t *kernel_chain; /* the leaf first */
    size_t kernel_depth;
};
