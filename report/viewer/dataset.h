/* One result as the viewer sees it, and the packets that are made of it. Internal to the viewer. */
#pragma once

#include <pthread.h>

#include "report/viewer/criteria.h"
#include "report/viewer/paths.h"

struct dataset {
    const struct query *query;
    struct catalog catalog;
    struct facets facets;
    struct source_finder *sources;
    json_t *summary;
    /* For the server, which makes them once. */
    struct paths paths;  /* of all samples */
    struct buffer model; /* the packet that a page starts with */
};

enum {
    MAX_DATASETS = 2
};

struct viewer {
    struct dataset datasets[MAX_DATASETS]; /* the second is the baseline */
    size_t count;
    size_t max_served_nodes;
    pthread_mutex_t lock; /* held to prepare */
};

/* All but the samples and their paths: names, metrics, the summary. */
void model_write(const struct dataset *dataset, struct packet *packet);

/* The tables of `-report summary`, in words. */
json_t *summary_describe(const struct result *result, const struct query *query,
                         struct error *error);

/* The spans and readings, at most `limit` of each. */
void events_write(const struct dataset *dataset, size_t limit, struct packet *packet);

/* The weights over time of the tracks that a request names. */
bool bins_write(struct dataset *dataset, const struct criteria *criteria,
                const struct web_request *request, struct packet *packet, struct error *error);

/* The text of a file of the catalog, as the column `name`. False if there is none that may be
 * shown. */
bool listings_write_source(struct dataset *dataset, uint32_t file, const char *name,
                           struct packet *packet);
/* The instructions of a function of the catalog, weighed by the samples that pass. */
json_t *listings_describe_assembly(struct dataset *dataset, const struct criteria *criteria,
                                   uint32_t function, struct error *error);
/* The sources and instructions that matter most, for a page that has no server to ask. */
bool listings_write_hottest(struct dataset *dataset, struct packet *packet, struct error *error);
