/* What samples measure, and how reports name and print it. */
#pragma once

#include "report/table.h"
#include "result/reader.h"

/* No sample has it: it stands for cpu-time and wait-time together. */
#define METRIC_WALL_TIME "wall-time"
#define EVENT_PERIOD_MARK ":sa=" /* in FACT_EVENTS */

/* The texts are constant, or borrowed from the result. */
struct metric {
    const char *name;
    const char *title;       /* "CPU Time" */
    const char *total_title; /* "Total Time" */
    const char *count_title; /* "Wait Count" */
    enum cell_type type;     /* CELL_SECONDS, CELL_BYTES or CELL_COUNT */
    bool is_event;
    bool counts_samples; /* a row with a count, which an import makes, is so many samples */
};

struct metric_list {
    struct metric *items;
    size_t count;
    size_t capacity;
};

/* Those that the result's samples have, and its analysis's main one, which comes first. */
struct metric_list metric_list_of(const struct result *result);
void metric_list_deinit(struct metric_list *list);

bool result_has_metric(const struct result *result, const char *name);
/* `name` is NULL for the main one. A failure names those that the result has. */
bool metric_find(const struct result *result, const char *name, struct metric *metric,
                 struct error *error);
/* Whether samples of this row of the result's metrics count towards the metric. */
bool metric_includes(const struct metric *metric, const struct result *result, uint32_t id);

/* `weight` is in the stored unit: nanoseconds, bytes or events. */
struct cell metric_cell(const struct metric *metric, uint64_t weight);
/* "s", "bytes" or "events". */
const char *metric_unit(const struct metric *metric);
