/*
 * Pairs up the rows of two results. Ids, addresses and paths differ from run to run and from build
 * to build, so it goes by names.
 */
#pragma once

#include "report/call_tree.h"
#include "report/compare/comparison.h"

struct pair {
    struct estimate sides[2]; /* in the stored unit */
    struct subject subject;
    size_t side; /* whose subject that is: the first that has the row */
};

struct pairing {
    const struct grouping *grouping;
    bool is_tree;
    struct describer *describers[2];
    struct string_table names;
    /* Node 0 is the whole. Groups lie right under it, with their self weight; a tree has totals. */
    struct call_tree tree;
    ARRAY(struct pair) pairs; /* by node */
};

void pairing_init(struct pairing *pairing, const struct grouping *grouping, bool is_tree,
                  struct describer *first, struct describer *second);
void pairing_deinit(struct pairing *pairing);

/* Uses up the profile's weights. */
void pairing_add(struct pairing *pairing, size_t side, struct profile *profile);

/* The key's field, without what differs between runs. */
enum field pairing_field(enum key_id key);
