#include "collector/io/rations.h"

#include "common/clock.h"

enum {
    STACKS_PER_SECOND = 2000, /* on all CPUs together, beside the periodic ones */
};

static bool is_rationed(const struct call_stream *stream)
{
    return stream->kind >= STREAM_SMALL_STACKS && stream->kind <= STREAM_LARGE_STACKS;
}

void rations_advance(struct call_stream *stream, const struct perf_event_header *record)
{
    if (is_rationed(stream))
        stream->ring.tail += record->size;
    else
        perf_ring_advance(&stream->ring);
}

/* The room that has been read, but not yet given back to the kernel. */
static uint64_t withheld(const struct call_stream *stream)
{
    const struct perf_ring *ring = &stream->ring;
    return is_rationed(stream) && ring->control ? ring->tail - ring->control->data_tail : 0;
}

void rations_refill(struct call_streams *streams, uint64_t elapsed_ns)
{
    uint64_t rings = 0;
    array_for_each(stream, &streams->all)
        rings += withheld(stream) > 0;
    uint64_t stack_size = streams->attributes[STREAM_SMALL_STACKS].sample_stack_user;
    uint64_t ration =
        stack_size * STACKS_PER_SECOND * MIN(elapsed_ns, NS_PER_S) / NS_PER_S / MAX(rings, 1);
    array_for_each(stream, &streams->all)
        if (withheld(stream))
            __atomic_fetch_add(&stream->ring.control->data_tail, MIN(withheld(stream), ration),
                               __ATOMIC_RELEASE);
}
