/*
 * The samples that a query selects, summed in one pass by stack and origin. Everything
 * after that costs by the distinct stack, however many samples there were.
 */
#pragma once

#include "report/outermost.h"
#include "report/selection.h"

/* Where samples come from, as far as the query tells that apart. */
struct origin {
    uint32_t thread;      /* the one that stands for its group */
    struct traits traits; /* those that the query groups by */
    uint32_t use;         /* if the query asks: see report/cpu_use.h */
};

struct stack_weight {
    uint32_t origin;
    uint32_t stack;
    uint64_t weight;
    uint64_t count;  /* of the waits, calls or allocations behind it */
    double variance; /* of the weight, as an estimate; 0 unless the query asks */
};

struct profile {
    const struct result *result;
    struct metric metric;
    struct row_table origins;
    ARRAY(struct stack_weight) weights; /* none is 0; ordered by origin; a pair may occur twice */
    uint64_t total;
    uint64_t by_use[USE_COUNT];
    uint64_t sample_count;
    bool has_counts;
    bool hid_idle_waits;
    uint64_t *samples_by_flags; /* for each combination of flags but none */
    uint32_t flags_seen;
    bool has_stacks; /* false if callers were not collected */
    /* For a large result that will be ranked, found during the scan; otherwise all zeroes. */
    struct outermost outermost;
    unsigned outermost_keys; /* the KEY_BITs that it is for */
};

bool stacks_were_collected(const struct result *result);

/* May add rows to the result, as selection_init() does. Needs profile_deinit() even on failure. */
bool profile_init(struct profile *profile, const struct result *result, const struct query *query,
                  struct error *error);
void profile_deinit(struct profile *profile);

static inline struct origin profile_origin(const struct profile *profile, uint32_t id)
{
    return *(const struct origin *)row_table_at(&profile->origins, id);
}

static inline struct subject subject_of(struct origin origin, uint32_t frame)
{
    return (struct subject){frame, origin.thread, origin.traits};
}

/* The number of samples that have any of these SAMPLE_BITs. */
uint64_t profile_count_flagged(const struct profile *profile, uint32_t bits);

struct visit {
    uint32_t stack;
    uint32_t caller; /* the index of the caller's visit */
    uint64_t self;
    uint64_t total;
    uint64_t count; /* goes with `self` */
};

/* Goes through the origins, and lists for each the stacks under its samples. */
struct stack_walk {
    struct origin origin;
    /* Callers come before their callees. Visit 0 is no stack, but the root above them all. */
    ARRAY(struct visit) visits;

    const struct profile *profile;
    size_t next_weight;
    uint32_t *visit_of_stack;
};

struct stack_walk stack_walk_start(const struct profile *profile);
bool stack_walk_next(struct stack_walk *walk);
void stack_walk_deinit(struct stack_walk *walk);

/*
 * Elects the frame that stands for a row, by weighted majority vote among pairs of function and
 * module. It is exact for a function, which has at most two modules: compiled and interpreted.
 */
struct frame_vote {
    uint64_t lead;
    uint32_t frame;
};

void frame_vote_cast(struct frame_vote *vote, const struct result *result, uint32_t frame,
                     uint64_t weight);
