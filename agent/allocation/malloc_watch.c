#include "agent/allocation/malloc_watch.h"

#include <stddef.h>

enum {
    BUCKET_COUNT = 1 << WATCH_BUCKET_BITS,
    BUCKET_SIZE = 8,
};

atomic_uchar watch_counts[BUCKET_COUNT];
static _Alignas(64) const void *_Atomic buckets[BUCKET_COUNT][BUCKET_SIZE];

static bool replace(unsigned bucket, const void *old, const void *new)
{
    for (size_t i = 0; i < BUCKET_SIZE; i++) {
        const void *expected = old;
        if (buckets[bucket][i] == old &&
            atomic_compare_exchange_strong(&buckets[bucket][i], &expected, new))
            return true;
    }
    return false;
}

bool watch_add(const void *block)
{
    unsigned bucket = watch_bucket(block);
    if (!replace(bucket, NULL, block))
        return false;
    watch_counts[bucket]++;
    return true;
}

bool watch_remove(const void *block)
{
    unsigned bucket = watch_bucket(block);
    if (!block || !replace(bucket, block, NULL))
        return false;
    watch_counts[bucket]--;
    return true;
}

void watch_clear(void)
{
    for (size_t bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        if (!watch_counts[bucket])
            continue;
        watch_counts[bucket] = 0;
        for (size_t i = 0; i < BUCKET_SIZE; i++)
            buckets[bucket][i] = NULL;
    }
}
