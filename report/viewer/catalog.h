/*
 * All that the samples of a query refer to, under the ids that a page knows it by. Nothing else of
 * the result reaches a page, so what the command line filters out is not in a mailed file.
 */
#pragma once

#include "report/activity.h"
#include "report/selection.h"

/* A frame without its address. */
struct site {
    uint32_t function; /* of the catalog */
    uint32_t file;     /* of the catalog */
    uint32_t module;
    uint32_t line;
    uint16_t tier;
    uint16_t inlined;
    uint32_t frame; /* not part of the identity: one that stands for it */
};

struct listed_function {
    uint32_t id; /* in the result */
    uint32_t frame;
};

struct listed_file {
    uint32_t name;
    uint32_t is_java;
};

/* All that tells samples apart besides their stack and time. */
struct sample_class {
    uint32_t metric;
    uint32_t thread;
    uint32_t activity;
    struct traits traits;
    uint64_t weight; /* not part of the identity: of all its samples */
};

struct classed_sample {
    uint64_t time_us;
    uint64_t duration_us;
    uint64_t weight;
    uint32_t stack;
    uint32_t class;
    uint32_t count; /* of the samples that it stands for: an imported row may sum many */
};

struct catalog {
    const struct result *result;
    struct query query; /* the user's, widened to all metrics and to idle waits */
    struct selection selection;
    struct describer describer;
    struct activities activities;
    uint64_t start_us; /* the part of the run that the time filter leaves */
    uint64_t end_us;

    /* Row 0 of the first three is the unknown frame's. */
    struct row_table sites;
    struct row_table functions;
    struct row_table files;
    struct row_table classes;

    size_t stack_count;
    uint32_t *site_of_frame;
    uint64_t *samples_of_stack;
    uint64_t sample_count;
    uint64_t row_count;
    bool *counts_samples;              /* by metric: whether a row's count is one of samples */
    ARRAY(struct classed_sample) held; /* all samples; or none, if they are too many for memory */
};

/* It must stay in place, and needs catalog_deinit() even after a failure. */
bool catalog_init(struct catalog *catalog, const struct result *result, const struct query *query,
                  struct error *error);
void catalog_deinit(struct catalog *catalog);

typedef void classed_visitor(void *context, const struct classed_sample *sample);

bool catalog_scan(struct catalog *catalog, classed_visitor *visit, void *context,
                  struct error *error);

#define CATALOG_ROW(catalog, table, type, id) ((const struct type *)(catalog)->table.rows + (id))
#define catalog_site(catalog, id) CATALOG_ROW(catalog, sites, site, id)
#define catalog_function(catalog, id) CATALOG_ROW(catalog, functions, listed_function, id)
#define catalog_file(catalog, id) CATALOG_ROW(catalog, files, listed_file, id)
#define catalog_class(catalog, id) CATALOG_ROW(catalog, classes, sample_class, id)

static inline uint32_t catalog_leaf_site(const struct catalog *catalog, uint32_t stack)
{
    return catalog->site_of_frame[result_stack(catalog->result, stack)->frame];
}
