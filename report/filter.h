/* Decides which stacks, threads and samples pass a query's filters. Each is judged only once. */
#pragma once

#include "common/map.h"
#include "report/query.h"

bool pattern_matches(const char *pattern, const char *text);

struct sieve {
    const struct query *query;
    struct describer describer;
    bool *passes_thread;         /* NULL if all do */
    bool *passes_stack;          /* NULL if all do */
    struct grouping sample_keys; /* those of SCOPE_SAMPLE that have filters */
    struct map verdicts;         /* by such a key and its value */
};

/* Covers the stacks that the result has now, so the modes come first. Borrows the query. */
void sieve_init(struct sieve *sieve, const struct result *result, const struct query *query);
void sieve_deinit(struct sieve *sieve);

bool sieve_passes_traits(struct sieve *sieve, struct traits traits);

static inline bool sieve_passes(struct sieve *sieve, uint32_t stack, uint32_t thread,
                                struct traits traits)
{
    return (!sieve->passes_thread || sieve->passes_thread[thread]) &&
           (!sieve->passes_stack || sieve->passes_stack[stack]) &&
           (!sieve->sample_keys.count || sieve_passes_traits(sieve, traits));
}
