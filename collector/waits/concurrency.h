/* For how long how many threads ran at once. */
#pragma once

#include "collector/record/recorder.h"

enum {
    MAX_CONCURRENCY = 1024
};

struct concurrency {
    size_t running;
    uint64_t changed_ns;
    uint64_t recorded_ns;
    size_t highest; /* since then */
    uint64_t times_ns[MAX_CONCURRENCY + 1];
};

void concurrency_set(struct concurrency *concurrency, size_t running, uint64_t time_ns);
/* Hands over the time until now. With no recorder it is dropped. */
void concurrency_record(struct concurrency *concurrency, struct recorder *recorder,
                        uint64_t now_ns);
