/* A report is the answer to one query: a few tables, which any format can print. */
#pragma once

#include "report/profile.h"

struct report;

struct report_type {
    const char *name;
    const char *help;
    unsigned group_keys;        /* the KEY_BITs that it can group by */
    struct grouping by_default; /* for a query without a grouping */
    void (*build)(struct report *report, const struct profile *profile, const struct query *query);
};

extern const struct report_type report_summary;
extern const struct report_type report_hotspots;
extern const struct report_type report_top_down;

/* NULL past the last. */
const struct report_type *report_type_at(size_t index);

struct report {
    const struct report_type *type;
    ARRAY(struct table *) tables;
    const char *note; /* what a reader must know so as not to be misled; or NULL */
    struct describer describer;
};

/* The report borrows from the result, and so must not outlive it. */
struct report *report_create(const struct report_type *type, const struct result *result,
                             const struct query *query, struct error *error);
void report_destroy(struct report *report);
DEFINE_CLEANUP(struct report, report_destroy)

/* For those that build a report. */
struct table *report_add_table(struct report *report, const char *id, const char *row_id,
                               const char *title);
/* States the metric, its unit and its total. */
void report_describe_metric(struct table *table, const struct profile *profile);
/* Adds a sentence to the note. */
void report_add_note(struct report *report, const char *sentence);
