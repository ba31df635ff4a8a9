#include "collector/perf/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/macros.h"

enum {
    PAGE = 4096,
    PREFETCHED_SIZE = 2048,
    PREFETCHED_PAGES = 2,
};

bool perf_ring_init(struct perf_ring *ring, int fd, size_t size)
{
    size_t page_size = getpagesize();
    void *memory = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return false;
    *ring =
        (struct perf_ring){.control = memory, .data = (uint8_t *)memory + page_size, .size = size};
    return true;
}

void perf_ring_deinit(struct perf_ring *ring)
{
    if (ring->control)
        munmap(ring->control, getpagesize() + ring->size);
    *ring = (struct perf_ring){0};
}

void perf_ring_refresh(struct perf_ring *ring)
{
    if (ring->control)
        ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/*
 * Samples are of one size, and lie on pages that we have not touched for long. Of each we read the
 * start, some pages of stack, and the last word.
 */
static ONLY_PREFETCHES void prefetch_next(const struct perf_ring *ring, size_t size)
{
    if (size <= PREFETCHED_PAGES * PAGE || size >= ring->head - ring->tail)
        return;
    __builtin_prefetch(perf_ring_at(ring, 2 * size - sizeof(uint64_t)));
    __builtin_prefetch(perf_ring_at(ring, 2 * size + CACHE_LINE));
    for (size_t page = 1; page <= PREFETCHED_PAGES; page++)
        __builtin_prefetch(perf_ring_at(ring, size + page * PAGE));
    for (size_t offset = 0; offset < PREFETCHED_SIZE; offset += CACHE_LINE)
        __builtin_prefetch(perf_ring_at(ring, size + offset));
}

const struct perf_event_header *perf_ring_record(const struct perf_ring *ring, void *scratch)
{
    const struct perf_event_header *header = perf_ring_at(ring, 0);
    prefetch_next(ring, header->size);
    size_t before_end = ring->size - (ring->tail & (ring->size - 1));
    if (header->size <= before_end)
        return header;
    memcpy(scratch, header, before_end);
    memcpy((uint8_t *)scratch + before_end, ring->data, header->size - before_end);
    return scratch;
}

void perf_ring_advance(struct perf_ring *ring)
{
    const struct perf_event_header *header = perf_ring_at(ring, 0);
    ring->tail = header->size ? ring->tail + header->size : ring->head;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
