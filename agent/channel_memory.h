/* The memfd behind one channel, and the ring in it. The caller serializes all calls. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/agent_wire.h"

struct channel_memory {
    struct agent_channel *shared; /* NULL while there is none */
    uint64_t written;             /* our own copy, which a faulty collector cannot change */
    int fd;
    dev_t device;
    ino_t inode;
};

/* Sets errno on failure. */
bool channel_memory_init(struct channel_memory *memory, const char *token);
void channel_memory_deinit(struct channel_memory *memory);
/* The same in a forked child, which has the descriptor but not the mapping. */
void channel_memory_disown(struct channel_memory *memory);

/* False once the program has closed the descriptor, whose number may be its own by now. */
bool channel_memory_has_descriptor(const struct channel_memory *memory);
/* Makes the collector look for the channel, unless a security policy refuses it. */
void channel_memory_ring_doorbell(const struct channel_memory *memory);

bool channel_memory_has_room(const struct channel_memory *memory, size_t size);
void channel_memory_write(struct channel_memory *memory, const struct agent_record_header *header,
                          const void *body);
