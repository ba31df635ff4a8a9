/* What the tracer does with a thread that it has stopped. */
#pragma once

#include <sys/types.h>

#include "native/registers_x86_64.h"

struct stopped_thread {
    struct registers registers;
    uint64_t thread_pointer;
    bool is_foreign; /* it runs code of another architecture, and nothing else is known */
    bool has_waited; /* it was only on its way into or out of a wait */
    bool has_execed;
    uint64_t repeated_size; /* of a read that it has to do again; or 0 */
};

/* Also sees to it that a call which the stop has interrupted starts again. */
bool stopped_thread_examine(pid_t tid, struct stopped_thread *thread);
