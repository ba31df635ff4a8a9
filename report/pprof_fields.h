/* The numbers in pprof's profile.proto, and its names for our metrics. */
#pragma once

#include "result/model.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5,
};

enum {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE,
    PPROF_MAPPING,
    PPROF_LOCATION,
    PPROF_FUNCTION,
    PPROF_STRING,
    PPROF_TIME_NS = 9,
    PPROF_DURATION_NS,
    PPROF_PERIOD_TYPE,
    PPROF_PERIOD,
    PPROF_COMMENT,
    PPROF_DEFAULT_SAMPLE_TYPE,
    PPROF_FIELD_COUNT = 16,

    /* Of a mapping, a location and a function. */
    PPROF_ID = 1,

    PPROF_TYPE_NAME = 1,
    PPROF_TYPE_UNIT,

    PPROF_SAMPLE_LOCATION = 1,
    PPROF_SAMPLE_VALUE,
    PPROF_SAMPLE_LABEL,

    PPROF_LABEL_KEY = 1,
    PPROF_LABEL_TEXT,
    PPROF_LABEL_NUMBER,

    PPROF_MAPPING_FILE = 5,
    PPROF_MAPPING_BUILD_ID,
    PPROF_MAPPING_HAS_FUNCTIONS,
    PPROF_MAPPING_HAS_FILES,
    PPROF_MAPPING_HAS_LINES,
    PPROF_MAPPING_HAS_INLINED,

    PPROF_LOCATION_MAPPING = 2,
    PPROF_LOCATION_ADDRESS,
    PPROF_LOCATION_LINE,

    PPROF_LINE_FUNCTION = 1,
    PPROF_LINE_NUMBER,

    PPROF_FUNCTION_NAME = 2,
    PPROF_FUNCTION_SYSTEM_NAME,
    PPROF_FUNCTION_FILE,
};

/* As Go's runtime names them. `count_type` says how many events a value stands for. */
static const struct pprof_metric {
    const char *metric;
    const char *unit;
    const char *type;
    const char *count_type;
} pprof_metrics[] = {
    {METRIC_CPU_TIME, UNIT_NANOSECONDS, "cpu", "samples"},
    {METRIC_WAIT_TIME, UNIT_NANOSECONDS, "delay", "contentions"},
    {METRIC_ALLOCATED, UNIT_BYTES, "alloc_space", "alloc_objects"},
    {METRIC_LIVE, UNIT_BYTES, "inuse_space", "inuse_objects"},
};
