/* A report is the answer to one query: a few tables, which any format can print. */
#pragma once

#include "report/profile.h"
#include "report/sheet.h"

struct report;

enum report_ability {
    CAN_SORT = 1,
    IS_RANKING = 2, /* a limit keeps the first rows, however they are sorted */
    CAN_CUT_AT_SHARE = 4,
    CAN_COMPARE = 8,
    SHOWS_CPU_USE = 16,
};

struct report_type {
    const char *name;
    const char *help;
    unsigned group_keys;        /* the KEY_BITs that it can group by */
    struct grouping by_default; /* for a query without a grouping */
    unsigned abilities;
    /* One of these two: the second is for a report that needs more than one profile. */
    void (*build)(struct report *report, const struct profile *profile, const struct query *query);
    bool (*gather)(struct report *report, const struct result *result, const struct query *query,
                   struct error *error);
};

extern const struct report_type report_summary;
extern const struct report_type report_hotspots;
extern const struct report_type report_top_down;
extern const struct report_type report_callstacks;
extern const struct report_type report_gprof_cc;
extern const struct report_type report_timeline;
extern const struct report_type report_hw_events;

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
struct query report_complete_query(const struct report_type *type, const struct query *query);
struct report *report_start(const struct report_type *type, const struct result *result,
                            const struct query *query);
struct table *report_add_table(struct report *report, const char *id, const char *row_id,
                               const char *title);
/* States the metric, its unit and its total. */
void report_describe_metric(struct table *table, const struct profile *profile);
/* A table with the report's name and such a description. */
struct sheet report_add_sheet(struct report *report, const char *row_id,
                              const struct profile *profile);

/* These add sentences to the note, where they apply. */
void report_add_note(struct report *report, const char *sentence);
void report_note_missing_callers(struct report *report, const struct profile *profile);
void report_note_selection(struct report *report, const struct query *query, bool has_samples,
                           bool hid_idle_waits);
