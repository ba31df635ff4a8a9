/* What a report or an export is asked for. */
#pragma once

#include "report/grouping.h"

struct query {
    const char *metric;
    struct grouping grouping; /* empty for the default */
    size_t limit;             /* the most rows; 0 for the default */
    bool finds_sources;
    const char *const *source_dirs; /* NULL-terminated, or NULL */
};

#define DEFAULT_QUERY ((struct query){.metric = METRIC_CPU_TIME})
