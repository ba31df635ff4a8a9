#include "collector/waits/concurrency.h"

#include <stdio.h>

#include "result/vocabulary.h"

void concurrency_set(struct concurrency *concurrency, size_t running, uint64_t time_ns)
{
    size_t level = MIN(concurrency->running, (size_t)MAX_CONCURRENCY);
    if (time_ns > concurrency->changed_ns) {
        concurrency->times_ns[level] += time_ns - concurrency->changed_ns;
        concurrency->highest = MAX(concurrency->highest, level);
        concurrency->changed_ns = time_ns;
    }
    concurrency->running = running;
}

/* The recorder wants keys that last. */
static const char *key_of(size_t level)
{
    static char keys[MAX_CONCURRENCY + 1][sizeof(COUNT_CONCURRENCY_PREFIX "1024")];
    if (!keys[level][0])
        snprintf(keys[level], sizeof(*keys), COUNT_CONCURRENCY_PREFIX "%zu", level);
    return keys[level];
}

void concurrency_record(struct concurrency *concurrency, struct recorder *recorder, uint64_t now_ns)
{
    concurrency_set(concurrency, concurrency->running, now_ns);
    for (size_t level = 0; level <= MIN(concurrency->highest, (size_t)MAX_CONCURRENCY); level++) {
        if (recorder)
            recorder_add_count(recorder, key_of(level), concurrency->times_ns[level],
                               concurrency->recorded_ns);
        concurrency->times_ns[level] = 0;
    }
    concurrency->highest = 0;
    concurrency->recorded_ns = concurrency->changed_ns;
}
