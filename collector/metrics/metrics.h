/*
 * Reads the machine's metrics. Nothing here fails: what cannot be read has no reading, and is tried
 * again the next time. One thread at a time may use a reader.
 */
#pragma once

#include <stdint.h>

#include "common/system_reading.h"

enum metric_group {
    METRICS_CPU = 1 << 0,
    METRICS_MEMORY = 1 << 1,
    METRICS_PRESSURE = 1 << 2,
    METRICS_DISK = 1 << 3,
    METRICS_NETWORK = 1 << 4,
    METRICS_GPU = 1 << 5,
    METRICS_PROCESSES = 1 << 6,
    METRICS_ALL = (1 << 7) - 1,
};

/* Every metric there is, in the order in which to show them; NULL past the last. */
const struct system_metric *system_metric_at(size_t index);

struct reading_filter {
    bool (*accepts)(const void *context, const struct system_reading *reading);
    const void *context;
};

struct metrics;

/* `root` is put before /proc and /sys, and must outlive the reader; "" for this machine's. */
struct metrics *metrics_create(unsigned groups, const char *root);
void metrics_destroy(struct metrics *metrics);

/* Has each process that `filter` accepts read too, though it is idle or not among the top. */
void metrics_include_processes(struct metrics *metrics, struct reading_filter filter);

/*
 * A rate is the mean since the previous call, so the first call yields none. `now_ns` is
 * monotonic_ns(). The readings last until the next call.
 */
const struct system_readings *metrics_read(struct metrics *metrics, uint64_t now_ns);
