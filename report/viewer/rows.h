/* Samples on their way to a page. Those that it need not tell apart are summed into one row. */
#pragma once

#include "report/viewer/criteria.h"
#include "report/viewer/paths.h"

/* Sorts the samples that the catalog holds by node and class, so that summing needs no search. */
void rows_order(struct catalog *catalog, struct paths *paths);

/* Sums the samples that pass by class and node, whatever their time. */
bool rows_write_sums(const struct criteria *criteria, const struct paths *paths,
                     struct packet *packet, struct error *error);

/*
 * All samples with their times. If they are more than `max_rows`, times are rounded down to a step
 * that lets enough of them merge, or to the coarsest that still makes a timeline.
 */
bool rows_write_timed(struct catalog *catalog, const struct paths *paths, size_t max_rows,
                      struct packet *packet, struct error *error);
