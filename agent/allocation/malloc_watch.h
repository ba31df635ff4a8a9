/* The set of sampled blocks that have not been freed. Any thread may call these; none waits. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    WATCH_BUCKET_BITS = 15
};

/* Small enough to stay in the cache, which the buckets themselves would not. */
extern __attribute__((visibility("hidden"))) atomic_uchar watch_counts[1 << WATCH_BUCKET_BITS];

static inline unsigned watch_bucket(const void *block)
{
    return (uintptr_t)block * 0x9e3779b97f4a7c15ULL >> (64 - WATCH_BUCKET_BITS);
}

/* The test that each call of free() makes. */
static inline bool watch_may_have(const void *block)
{
    return atomic_load_explicit(&watch_counts[watch_bucket(block)], memory_order_relaxed);
}

/* False if there is no room. */
bool watch_add(const void *block);
/* False if it is not there. */
bool watch_remove(const void *block);
/* In a forked child. */
void watch_clear(void);
