/* One pass over the machine's metrics: what each source uses to read, count and report. */
#pragma once

#include <stdint.h>

#include "collector/metrics/metrics.h"
#include "common/array.h"
#include "common/buffer.h"
#include "common/map.h"

enum {
    THOROUGH_PERIOD = 60
};

struct metric_pass {
    const char *root;
    uint64_t number; /* from 1 */
    uint64_t now_ns;
    double seconds; /* since the previous pass */
    struct system_readings readings;
    struct buffer file;
    struct map counters;
    struct reading_filter more_processes; /* all zeroes for none */
};

struct metric_source {
    const struct system_metric *metrics;
    size_t state_size; /* the state starts as zeroes */
    void (*read)(void *state, struct metric_pass *pass);
    void (*deinit)(void *state); /* may be NULL */
};

extern const struct metric_source cpu_metrics, memory_metrics, pressure_metrics, disk_metrics,
    network_metrics, gpu_metrics, process_metrics;

void pass_begin(struct metric_pass *pass, uint64_t now_ns);
void pass_deinit(struct metric_pass *pass);

/* The first pass and a few later ones look for what is costly to find and rarely changes. */
static inline bool pass_is_thorough(const struct metric_pass *pass)
{
    return pass->number % THOROUGH_PERIOD == 1;
}

/* A file under the root, or NULL. The caller may change the text, which lasts until the next. */
char *pass_file(struct metric_pass *pass, const char *path_format, ...) PRINTF_LIKE(2);

/* These three yield NAN for what is unknown, which arithmetic passes on and pass_add() drops. */

/* The number after the first `label` in `text`, which may be NULL. "" is the start. */
double number_after(const char *text, const char *label);
/*
 * How fast a counter has grown since the previous pass, per second. It is known by `key`, which is
 * any address, and `subject`. One that is new or went backwards has no rate this time.
 */
double pass_rate(struct metric_pass *pass, const void *key, const char *subject, double count);
/* The same for one that wraps at 32 bits. */
double pass_rate_32(struct metric_pass *pass, const void *key, const char *subject, double count);

void pass_add(struct metric_pass *pass, const struct system_metric *metric, const char *subject,
              double value);

/* Parses up to `count` numbers between spaces, and says whether they were all there. */
bool parse_numbers(const char *text, double *numbers, size_t count);

/* A sum that starts as NAN, and stays so until something known is added. */
void add_known(double *sum, double value);
/* At most 100, since two counters are never read at quite the same moment. */
double percent_of(double part, double whole);
