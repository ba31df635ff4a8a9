/*
 * What a page can group and filter by. A facet gives a label to each site or to each class of
 * samples, in the words of the command line's reports.
 */
#pragma once

#include "report/viewer/catalog.h"
#include "report/viewer/packet.h"

enum facet_id {
    FACET_MODULE,
    FACET_PACKAGE,
    FACET_CLASS,
    FACET_SOURCE_FILE,
    FACET_TIER,
    /* From here on they label classes. */
    FACET_THREAD,
    FACET_THREAD_KIND,
    FACET_PROCESS,
    FACET_RANK,
    FACET_CONTAINER,
    FACET_TASK,
    FACET_OBJECT,
    FACET_WAIT_KIND,
    FACET_HOLDER,
    FACET_ACTIVITY,
    FACET_METRIC,
    FACET_COUNT,
};

struct facets {
    struct string_table labels;
    uint32_t *label_of[FACET_COUNT]; /* by site or by class */
};

/* With `omits_ids`, threads and processes go by their names alone, as two runs share only those. */
void facets_init(struct facets *facets, struct catalog *catalog, bool omits_ids);
void facets_deinit(struct facets *facets);

static inline bool facet_is_of_sites(enum facet_id facet)
{
    return facet < FACET_THREAD;
}

const char *facet_name(enum facet_id facet);

void facets_write(const struct facets *facets, const struct catalog *catalog,
                  struct packet *packet);
