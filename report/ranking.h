/* Self and total weight by group. */
#pragma once

#include "report/profile.h"

struct rank {
    struct subject subject;
    uint64_t self;
    uint64_t count; /* goes with `self` */
    uint64_t total; /* a sample counts once, however often the group occurs in its stack */
    uint64_t by_use[USE_COUNT]; /* the parts of `self` */
};

struct ranking {
    struct rank *items;
    size_t count;
    size_t capacity;
};

/*
 * Every group that occurs in a sampled stack, by falling self weight, then total weight, then
 * name. `grouping` may have no origin key that the profile's query lacked.
 */
struct ranking ranking_compute(const struct profile *profile, const struct grouping *grouping,
                               struct describer *describer);
/* Only those with weight of their own, as far as the query's limit and cumulative share allow. */
struct ranking ranking_compute_top(const struct profile *profile, const struct query *query,
                                   struct describer *describer);
void ranking_deinit(struct ranking *ranking);

/* Ties keep their order. */
void ranking_order_by_total(struct ranking *ranking);
