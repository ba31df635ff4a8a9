/* The ways to write a whole profile for another tool. */
#pragma once

#include "report/query.h"
#include "report/sink.h"

struct export_format {
    const char *name;
    const char *help;
    unsigned group_keys; /* the KEY_BITs that it can group by */
    bool is_binary;
    /* Fails if the result cannot be read. A failure to write is left in the sink. */
    bool (*write)(const struct result *result, const struct query *query, struct sink *sink,
                  struct error *error);
};

extern const struct export_format export_collapsed;
extern const struct export_format export_jfr;
extern const struct export_format export_pprof;
extern const struct export_format export_speedscope;
extern const struct export_format export_callgrind;
extern const struct export_format export_trace;

/* NULL past the last. */
const struct export_format *export_format_at(size_t index);
