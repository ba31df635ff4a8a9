/* Adds up the bytes of I/O calls, credits them to stacks, and records them as samples. */
#pragma once

#include "collector/io/open_files.h"
#include "collector/process/tracker_waits.h"

#define FUNCTION_UNSAMPLED_CALLS "[calls without a sampled stack]"

/* One direction of one call. */
struct transfer {
    struct process *process;
    struct thread *thread;
    const struct raw_sample *sample;
    long call_number;
    bool is_write;
    uint64_t bytes;
    struct file_name file;
};

struct transfer_stack {
    const struct frame_list *frames;
    uint32_t flags;
    uint32_t period; /* 1 if it was taken because there was room */
};

struct ledger {
    struct tracker *tracker;
    struct map threads; /* starts as zeroes */
};

/* Every transfer is added once, whether or not it comes with a stack too. */
void ledger_add(struct ledger *ledger, const struct transfer *transfer);
void ledger_add_stack(struct ledger *ledger, const struct transfer *transfer,
                      const struct transfer_stack *stack);

/* Records what has waited long enough. */
void ledger_settle_due(struct ledger *ledger, uint64_t now_ns);
/* These record all, and let go of every name and binary; the ledger then needs no freeing. */
void ledger_close_thread(struct ledger *ledger, pid_t tid);
void ledger_close(struct ledger *ledger);
