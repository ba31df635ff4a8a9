/* Sends the calling thread's registers and stack as a sample. Safe in a signal handler. */
#pragma once

#include <ucontext.h>

#include "agent/sampler/sample_ring.h"

struct context_sample {
    enum sample_record_type type;
    uint64_t weight;
    const char *object; /* or NULL */
    size_t stack_limit;
    const void *preamble; /* goes before the registers */
    size_t preamble_size; /* a multiple of 8 */
};

/* For a thread that has entered `memory`. Changes errno. False if there was no room. */
bool context_copy_send(struct sample_memory *memory, const ucontext_t *context,
                       const struct context_sample *sample);
