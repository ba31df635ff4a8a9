/* The monitor's flight recorder: a capture is a mark and, a moment later, a snapshot. */
#pragma once

#include "cli/monitor_options.h"
#include "report/monitor/captures.h"

struct flight_recorder {
    struct captures *captures;
    uint64_t after_ns;        /* how much longer than was asked for the ring buffer must be */
    char *_Atomic result_dir; /* set once the collection has started */
};

/* It must not move afterwards. All zeroes may be given to the deinit. */
void flight_recorder_init(struct flight_recorder *recorder, const struct monitor_request *request);
void flight_recorder_deinit(struct flight_recorder *recorder);
