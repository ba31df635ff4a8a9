/* What every sample source yields. The bytes that it points to last for the call only. */
#pragma once

#include <sys/types.h>

#include "native/registers_x86_64.h"
#include "native/stack_copy.h"
#include "result/model.h"

/* Its texts must last until the recorder has finished. */
struct metric {
    const char *name;
    const char *unit;
};

#define CPU_TIME_METRIC ((struct metric){METRIC_CPU_TIME, UNIT_NANOSECONDS})

/* What a sample stands for. See `struct sample_row`. */
struct measure {
    struct metric metric;
    uint64_t weight;
    uint64_t duration_ns;
    uint32_t count;
    enum wait_kind wait;
};

struct raw_sample {
    uint64_t time_ns;
    struct measure measure;
    const char *object; /* the lock, file or allocated type; or NULL */
    pid_t peer_tid;     /* the thread that held the object; or 0 */
    pid_t pid;
    pid_t tid;
    uint32_t cpu;
    uint64_t source_id;         /* tells apart two timers of the same thread on a CPU; or 0 */
    struct registers registers; /* in user mode; none are known for a thread without one */
    struct stack_copy stack;
    bool stack_is_full;           /* the copy is as large as was asked for */
    const uint64_t *kernel_chain; /* the leaf first */
    size_t kernel_depth;
};
