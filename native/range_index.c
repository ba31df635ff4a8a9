#include "native/range_index.h"

#include <stdbool.h>

enum {
    DIGIT_BITS = 8,
    DIGIT_VALUES = 1 << DIGIT_BITS,
};

void range_index_deinit(struct range_index *index)
{
    array_deinit(&index->ranges);
}

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint64_t value)
{
    array_push(&index->ranges, (struct range){.start = start, .end = end, .value = value});
}

static void sort_by_digit(struct range_index *index, unsigned shift, struct range **spare)
{
    size_t next[DIGIT_VALUES + 1] = {0};
    array_for_each(range, &index->ranges)
        next[(range->start >> shift) % DIGIT_VALUES + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        next[digit] += next[digit - 1];
    struct range *sorted = *spare;
    array_for_each(range, &index->ranges)
        sorted[next[(range->start >> shift) % DIGIT_VALUES]++] = *range;
    *spare = index->ranges.items;
    index->ranges.items = sorted;
    index->ranges.capacity = index->ranges.count;
}

/* A radix sort, because it is stable and an image's addresses differ in few bytes. */
void range_index_sort(struct range_index *index)
{
    uint64_t differing_bits = 0, previous = 0, reach = 0;
    bool is_sorted = true;
    array_for_each(range, &index->ranges) {
        differing_bits |= range->start ^ index->ranges.items[0].start;
        is_sorted &= previous <= range->start;
        previous = range->start;
    }
    if (!is_sorted) {
        struct range *spare = alloc_zeroed(index->ranges.count, sizeof(*spare));
        for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS)
            if ((differing_bits >> shift) % DIGIT_VALUES)
                sort_by_digit(index, shift, &spare);
        free(spare);
    }
    array_for_each(range, &index->ranges)
        range->reach = reach = MAX(reach, range->end);
}

static size_t count_up_to(const struct range_index *index, uint64_t address)
{
    size_t low = 0, high = index->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        prefetch_next_probes(index->ranges.items + low, high - low);
        if (index->ranges.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct range *range_index_floor(const struct range_index *index, uint64_t address)
{
    size_t count = count_up_to(index, address);
    return count ? &index->ranges.items[count - 1] : NULL;
}

const struct range *range_index_find(const struct range_index *index, uint64_t address,
                                     const struct range *previous)
{
    const struct range *ranges = index->ranges.items;
    size_t left = previous ? (size_t)(previous - ranges) : count_up_to(index, address);
    for (; left > 0 && ranges[left - 1].reach > address; left--)
        if (ranges[left - 1].end > address)
            return &ranges[left - 1];
    return NULL;
}
