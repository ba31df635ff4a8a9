/* What every sample source yields. The bytes that it points to last for the call only. */
#pragma once

#include <sys/types.h>

#include "native/registers_x86_64.h"
#include "native/stack_copy.h"
#include "result/model.h"

/* Its texts must last until the recorder has finished. */
struct sample_metric {
    const char *name;
    const char *unit;
};

#define CPU_TIME_METRIC ((struct sample_metric){METRIC_CPU_TIME, UNIT_NANOSECONDS})

/* What a sample stands for. See `struct sample_row`. */
struct measure {
    struct sample_metric metric;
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
    /* A thread may have two sources of one kind on a CPU, which their ids tell apart; or 0. */
    uint32_t source_kind;
    uint64_t source_id;
    struct registers registers; /* in user mode; none are known for a thread without one */
    struct stack_copy stack;
    bool stack_is_full;           /* the copy is as large as was asked for */
    const uint64_t *kernel_chain; /* the leaf first */
    size_t kernel_depth;
};
