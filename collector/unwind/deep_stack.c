#include "collector/unwind/deep_stack.h"

#include "common/alloc.h"

enum {
    OVERLAP_SIZE = 2048,
    MIN_COPY_SIZE = 256,
    FIRST_REACH = 128 << 10,
    MAX_REACH = 8 << 20,
    FIRST_REQUIRED_RUN = 8, /* four times as many after each conflict */
    MAX_CONFLICTS = 16,
    MAX_SEEN_CALLS = 1 << 14,
};

void deep_stack_deinit(struct deep_stack *deep)
{
    buffer_deinit(&deep->current.bytes);
    buffer_deinit(&deep->previous.bytes);
    map_deinit_values(&deep->seen_calls);
}

static struct stack_copy overlap_of(const struct stack_copy *copy)
{
    size_t skipped = copy->size - MIN(copy->size, (size_t)OVERLAP_SIZE);
    return (struct stack_copy){copy->address + skipped, copy->bytes + skipped,
                               .size = copy->size - skipped};
}

static bool covers(const struct live_reading *reading, const struct stack_copy *overlap)
{
    return reading->address <= overlap->address &&
           stack_copy_end(overlap) < reading->address + reading->bytes.size;
}

static bool fits(const struct live_reading *reading, const struct stack_copy *overlap)
{
    return covers(reading, overlap) &&
           memcmp(reading->bytes.data + (overlap->address - reading->address), overlap->bytes,
                  overlap->size) == 0;
}

bool deep_stack_extend(struct deep_stack *deep, struct target_memory *memory, uint64_t drain,
                       const struct stack_copy *copy, struct buffer *joined)
{
    if (copy->size < MIN_COPY_SIZE)
        return false;
    struct stack_copy overlap = overlap_of(copy);
    struct live_reading *live = &deep->current;
    if (deep->drain != drain) {
        struct live_reading spare = deep->previous;
        deep->previous = *live;
        *live = spare;
        live->bytes.size = 0;
        deep->drain = drain;
    }
    if (!covers(live, &overlap)) {
        /* From the sample's stack pointer, so that this can be the rival of a deeper sample. */
        deep->reach = MAX(deep->reach, (size_t)FIRST_REACH);
        live->address = copy->address;
        live->bytes.size = 0;
        live->bytes.size = target_read_now(memory, live->address,
                                           buffer_extend(&live->bytes, deep->reach), deep->reach);
    }
    if (!fits(live, &overlap))
        return false;
    size_t copied = stack_copy_end(copy) - live->address;
    joined->size = 0;
    buffer_append(joined, copy->bytes, copy->size);
    buffer_append(joined, live->bytes.data + copied, live->bytes.size - copied);
    return true;
}

bool deep_stack_reach_further(struct deep_stack *deep)
{
    if (deep->reach >= MAX_REACH || deep->current.bytes.size < deep->reach)
        return false;
    deep->reach *= 4;
    deep->current.bytes.size = 0;
    return true;
}

struct stack_copy deep_stack_live(const struct deep_stack *deep)
{
    const struct live_reading *live = &deep->current;
    return (struct stack_copy){live->address, live->bytes.data, .size = live->bytes.size};
}

struct stack_copy deep_stack_rival(const struct deep_stack *deep, const struct stack_copy *copy)
{
    struct stack_copy overlap = overlap_of(copy);
    const struct live_reading *rival = &deep->previous;
    return fits(rival, &overlap)
               ? (struct stack_copy){rival->address, rival->bytes.data, .size = rival->bytes.size}
               : (struct stack_copy){0};
}

bool deep_stack_judge(struct deep_stack *deep, bool rival_agrees)
{
    /* The samples of one drain share a reading, which counts once. */
    bool is_new = deep->counted_drain != deep->drain;
    deep->counted_drain = deep->drain;
    if (!rival_agrees) {
        deep->conflicts += deep->agreeing > 0 && deep->conflicts < MAX_CONFLICTS;
        deep->agreeing = 0;
        map_deinit_values(&deep->seen_calls);
        return false;
    }
    deep->agreeing += is_new;
    return deep->agreeing >= (uint64_t)FIRST_REQUIRED_RUN << (2 * deep->conflicts);
}

/* A reading takes long enough to get its top from one descent and its root from the next. */
bool deep_stack_has_seen(struct deep_stack *deep, uint64_t calls, bool are_live)
{
    struct sighting {
        uint64_t first_drain;
        bool is_repeated;
    } *sighting = map_get(&deep->seen_calls, calls);
    if (sighting)
        return sighting->is_repeated |= are_live && sighting->first_drain != deep->drain;
    if (deep->seen_calls.count >= MAX_SEEN_CALLS)
        map_deinit_values(&deep->seen_calls);
    if (are_live)
        map_put(&deep->seen_calls, calls,
                alloc_copy(&(struct sighting){deep->drain, false}, sizeof(*sighting)));
    return false;
}
