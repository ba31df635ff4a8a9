/* The traffic to and from main memory, by the uncore counters of Intel's memory controllers. */
#pragma once

#include <stdint.h>

#include "common/array.h"
#include "common/error.h"

enum bandwidth_direction {
    BANDWIDTH_READ,
    BANDWIDTH_WRITE,
    BANDWIDTH_DIRECTIONS,
};

struct bandwidth_counter {
    int fd;
    enum bandwidth_direction direction;
    double bytes_per_count;
    uint64_t count, running_ns; /* when it was last read */
};

struct bandwidth {
    ARRAY(struct bandwidth_counter) counters;
};

/* `devices` is sysfs's folder of event sources. Opens all the counters, or none. */
bool bandwidth_init(struct bandwidth *bandwidth, const char *devices, struct error *error);
void bandwidth_deinit(struct bandwidth *bandwidth);

/* In bytes a second since the previous call. False if a counter has not run meanwhile. */
bool bandwidth_read(struct bandwidth *bandwidth, double rates[static BANDWIDTH_DIRECTIONS]);
