/*
 * The agent's end of the sample memory: see common/sample_wire.h.
 * But for opening it, all of this is safe in a signal handler, and waits for nobody.
 */
#pragma once

#include <stdbool.h>

#include "agent/channel.h"
#include "common/sample_wire.h"

/* It serves one collector at a time. Only the prefix needs initialising. */
struct sample_ring {
    const char *prefix; /* of the memfd's name */
    struct sample_memory *_Atomic shared;
    atomic_uint users; /* and whether it is open */
    pid_t collector_pid;
    _Atomic uint64_t next_check_ns, last_unwound_ns;
    atomic_uint silent_checks;
};

extern struct sample_ring signal_ring;

/* Returns the memfd, which the caller closes once the collector has it; or -1. */
int sample_ring_open(struct sample_ring *ring, const struct channel_address *collector,
                     bool is_forked);
/* The memory is freed when the last thread has left it. */
void sample_ring_close(struct sample_ring *ring);
/* In a forked child, where those threads do not exist. */
void sample_ring_forget(struct sample_ring *ring);

/* Keeps the memory until the caller leaves. NULL if it is closed. */
struct sample_memory *sample_ring_enter(struct sample_ring *ring);
void sample_ring_leave(struct sample_ring *ring);

/* These three are for a thread that has entered. */

bool sample_ring_is_abandoned(struct sample_ring *ring, struct sample_memory *memory,
                              uint64_t now_ns);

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
void sample_ring_send(struct sample_ring *ring, enum sample_record_type type, pid_t tid,
                      const char *name);
