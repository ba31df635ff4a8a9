/*
 * The agent's end of the sample memory: see common/sample_wire.h. A process has one at a time.
 * But for opening it, all of this is safe in a signal handler, and waits for nobody.
 */
#pragma once

#include <stdbool.h>

#include "agent/channel.h"
#include "common/sample_wire.h"

/* Returns the memfd, which the caller closes once the collector has it; or -1. */
int sample_ring_open(const struct channel_address *collector, bool is_forked);
/* The memory is freed when the last thread has left it. */
void sample_ring_close(void);
/* In a forked child, where those threads do not exist. */
void sample_ring_forget(void);

/* Keeps the memory until the caller leaves. NULL if it is closed. */
struct sample_memory *sample_ring_enter(void);
void sample_ring_leave(void);

/* These three are for a thread that has entered. */

bool sample_ring_is_abandoned(struct sample_memory *memory, uint64_t now_ns);

struct sample_draft {
    struct sample_record *record;
    uint8_t *data;
    uint64_t stamp;
};

/* Fills in all that it is told, and the time. `name` may be NULL. False if there is no room. */
bool sample_ring_reserve(struct sample_memory *memory, enum sample_record_type type, pid_t tid,
                         const char *name, size_t data_size, struct sample_draft *draft);

static inline void sample_ring_commit(const struct sample_draft *draft)
{
    draft->record->stamp = draft->stamp;
}

/* Enters, sends a record without data, and leaves. */
void sample_ring_send(enum sample_record_type type, pid_t tid, const char *name);
