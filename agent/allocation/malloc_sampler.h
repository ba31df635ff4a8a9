/* The slow paths of libprofmalloc.so. They keep errno, and neither allocate nor wait. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct countdown {
    int64_t bytes_left; /* an allocation that takes it below 0 is sampled */
    uint64_t random;    /* 0 until `bytes_left` has been drawn */
};

extern __thread struct countdown countdown;

/* For an allocation of more than `bytes_left`, which may have failed. Starts the next countdown. */
void malloc_sampler_take(void *block, size_t size);
/* Before a block that may be watched is freed, since another thread can then get its address. */
void malloc_sampler_release(void *block);
/* For good, in this program and its forks. */
void malloc_sampler_stop(void);
