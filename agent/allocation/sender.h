/*
 * What the Java and the native sampler have in common: they thin out their samples when these come
 * too fast, or too many are live, and send the rest. Any thread may call these; none waits.
 */
#pragma once

#include "agent/sampler/sample_ring.h"
#include "common/allocation_wire.h"

struct sender {
    struct sample_ring ring;
    uint64_t interval;
    _Atomic uint64_t window;
    atomic_uint sent_in_window;
    atomic_long watched; /* the caller counts the samples that are live */
};

/* In (0, 1]. `state` is any number to begin with. */
double random_fraction(uint64_t *state);

struct choice {
    bool is_watched; /* the caller is to give it an id, and tell when it is freed */
    struct allocation_preamble preamble;
};

/* These two are for a thread that has entered `memory`. The first says whether to send it. */
bool sender_choose(struct sender *sender, const struct sample_memory *memory, uint64_t size,
                   struct choice *choice);
/* With the caller's stack. `type` may be NULL. Changes errno. */
bool sender_send(struct sample_memory *memory, uint64_t size, const char *type,
                 const struct allocation_preamble *preamble);

/* A SAMPLE_FREED or a SAMPLE_COLLECTED. */
void sender_tell(struct sender *sender, enum sample_record_type type, uint64_t id);
