/*
 * Which samples a page asks the server about. data/criteria.js does the same for samples that are
 * in the page. A request gives labels by their ids, so no character in a name is special:
 *
 *   FACET=ID,ID   one of these labels; of a site, it is the leaf's
 *   stack=ID      a function anywhere in the stack
 *   from, until   microseconds
 *   idle=1        idle waits too
 */
#pragma once

#include "report/viewer/facets.h"
#include "report/web/route.h"

struct criteria {
    struct catalog *catalog;
    bool *passes_class;
    bool *passes_leaf;  /* by site; NULL if all do */
    bool *passes_stack; /* NULL if all do */
    uint64_t from_us;
    uint64_t until_us;
};

/* A failure is a usage error. Needs criteria_deinit() even then. */
bool criteria_init(struct criteria *criteria, struct catalog *catalog, const struct facets *facets,
                   const struct web_request *request, struct error *error);
/* What a page starts with: the samples of the query's metric, without idle waits. */
struct criteria criteria_of_metric(struct catalog *catalog);
void criteria_deinit(struct criteria *criteria);

bool criteria_scan(const struct criteria *criteria, classed_visitor *visit, void *context,
                   struct error *error);

typedef ARRAY(uint64_t) number_list;

/* Each leaves its output as it is if the request has no such parameter. All are below `limit`. */
bool request_numbers(const struct web_request *request, const char *name, uint64_t limit,
                     number_list *numbers, struct error *error);
bool request_number(const struct web_request *request, const char *name, uint64_t limit,
                    uint64_t *number, struct error *error);

static inline void number_list_deinit(number_list *list)
{
    array_deinit(list);
}
