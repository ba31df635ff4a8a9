/* The fields of records whose layout follows from their event's `sample_type`. */
#pragma once

#include "collector/perf_data/perf_file.h"
#include "collector/raw_sample.h"

struct perf_file_sample {
    struct perf_file_event *event;
    struct raw_sample raw; /* without its kernel chain and measure */
    uint64_t address;
    uint64_t period;
    bool is_in_kernel;
    struct cursor chain; /* addresses and PERF_CONTEXT_ marks */
    /* With `-e '{a,b}:S'`: a count so far and an id for each event, `counter_size` bytes apart. */
    struct cursor counters;
    size_t counter_size;
};

/* False if it is malformed. */
bool perf_file_sample_read(const struct perf_file *file, const uint8_t *record,
                           struct perf_file_sample *sample);
/* Of any record but a sample; 0 if it has none. */
uint64_t perf_file_record_time_ns(const struct perf_file *file, const uint8_t *record);
