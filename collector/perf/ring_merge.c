#include "collector/perf/ring_merge.h"

#include "collector/perf/records.h"

void ring_merge_deinit(struct ring_merge *merge)
{
    array_deinit(&merge->heap);
}

void ring_merge_clear(struct ring_merge *merge)
{
    merge->heap.count = 0;
}

static bool is_before(const struct merged_ring *a, const struct merged_ring *b)
{
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->order < b->order;
}

void ring_merge_add(struct ring_merge *merge, const struct perf_ring *ring, void *owner)
{
    if (perf_ring_is_empty(ring))
        return;
    size_t hole = merge->heap.count;
    struct merged_ring added = {perf_record_time_ns(ring), hole, ring, owner};
    array_push(&merge->heap, added);
    struct merged_ring *heap = merge->heap.items;
    for (; hole > 0 && is_before(&added, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = added;
}

/* Only the first ring can have advanced. */
static void settle_first(struct ring_merge *merge)
{
    struct merged_ring *heap = merge->heap.items, moved = heap[0];
    if (perf_ring_is_empty(moved.ring))
        moved = heap[--merge->heap.count];
    else
        moved.time_ns = perf_record_time_ns(moved.ring);
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < merge->heap.count; hole = child) {
        child += child + 1 < merge->heap.count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &moved))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = moved;
}

void *ring_merge_next(struct ring_merge *merge, uint64_t until_ns, uint64_t *time_ns)
{
    if (merge->heap.count > 0)
        settle_first(merge);
    if (merge->heap.count == 0 || merge->heap.items[0].time_ns >= until_ns)
        return NULL;
    *time_ns = merge->heap.items[0].time_ns;
    return merge->heap.items[0].owner;
}
