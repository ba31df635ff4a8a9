/* The ring in which the kernel leaves one CPU's records. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_RECORD_SIZE = 1 << 16
};

struct perf_ring {
    struct perf_event_mmap_page *control; /* NULL while it is not mapped */
    const uint8_t *data;
    size_t size;
    uint64_t head;
    uint64_t tail;
};

/* `size` is a power of two. Sets errno on failure. */
bool perf_ring_init(struct perf_ring *ring, int fd, size_t size);
void perf_ring_deinit(struct perf_ring *ring);

/* Takes in what has been written until now. */
void perf_ring_refresh(struct perf_ring *ring);

static inline bool perf_ring_is_empty(const struct perf_ring *ring)
{
    return ring->tail == ring->head;
}

/* Of the next record. Headers and words never wrap around. */
static inline const void *perf_ring_at(const struct perf_ring *ring, size_t offset)
{
    return ring->data + ((ring->tail + offset) & (ring->size - 1));
}

/* The next record in one piece: in place, or in `scratch` of MAX_RECORD_SIZE bytes. */
const struct perf_event_header *perf_ring_record(const struct perf_ring *ring, void *scratch);
/* Gives the next record's room back to the kernel. */
void perf_ring_advance(struct perf_ring *ring);
