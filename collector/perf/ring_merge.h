/* Takes the records of many rings in the order of their times. */
#pragma once

#include "collector/perf/ring.h"
#include "common/array.h"

/* All zeroes is empty. */
struct ring_merge {
    ARRAY(struct merged_ring {
        uint64_t time_ns; /* of its next record */
        size_t order;
        const struct perf_ring *ring;
        void *owner;
    }) heap;
};

void ring_merge_deinit(struct ring_merge *merge);

/* Rings are added anew whenever they have been refreshed. */
void ring_merge_clear(struct ring_merge *merge);
/* Of two records with one time, that of the ring that was added first comes first. */
void ring_merge_add(struct ring_merge *merge, const struct perf_ring *ring, void *owner);

/*
 * Returns the owner of the ring with the earliest record, or NULL if none is before `until_ns`.
 * The caller advances that ring, and no other.
 */
void *ring_merge_next(struct ring_merge *merge, uint64_t until_ns, uint64_t *time_ns);
