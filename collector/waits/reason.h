/* Why a thread waits, and for what: from its stack, its system call and what its JVM says. */
#pragma once

#include "collector/hotspot/blockers.h"
#include "collector/process/process.h"
#include "collector/waits/binary_symbols.h"
#include "collector/waits/thread_probe.h"

enum {
    UNKNOWN_CALL = -2
};

struct wait_evidence {
    struct process *process;
    const struct thread *thread;
    const struct frame_list *stack;
    const struct blocked_call *call;
    const struct blocker *blocker;
    const char *file; /* of wait_descriptor(); or NULL */
    struct binary_symbols *symbols;
    bool is_late; /* the wait is over, so there is no blocker or file */
};

struct wait_reason {
    enum wait_kind kind;
    char *object; /* the caller's; or NULL */
};

struct wait_reason wait_reason_of(const struct wait_evidence *evidence);

/* The file descriptor that a call waits for, or -1. */
int wait_descriptor(const struct blocked_call *call, struct target_memory *memory);

/* By its name. Whatever such a thread waits for, it is not the application's time. */
bool thread_is_jvms_own(const struct process *process, const struct thread *thread);
