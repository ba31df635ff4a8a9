/* A figure about the machine, on its way from the readers to a result or to the monitor. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SYSTEM_UNIT_PERCENT "%"
#define SYSTEM_UNIT_BYTES "B"
#define SYSTEM_UNIT_BYTE_RATE "B/s"
#define SYSTEM_UNIT_RATE "/s"
#define SYSTEM_UNIT_HERTZ "Hz"
#define SYSTEM_UNIT_COUNT ""

/* One row of a table of metrics. A table ends with a row of zeroes. */
struct system_metric {
    const char *name; /* GROUP.WHAT, such as "disk.write" */
    const char *title;
    const char *unit;
    const char *subject_kind; /* "core", say, if it is read for each; or NULL */
    const char *absence;      /* why a machine may have no reading of it */
    bool has_no_total;        /* it is read only for subjects */
};

struct system_reading {
    const struct system_metric *metric;
    const char *subject; /* printable UTF-8; "" for the whole machine */
    double value;        /* finite, and not negative */
};

struct system_readings {
    struct system_reading *items;
    size_t count;
    size_t capacity;
};
