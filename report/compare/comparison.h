/*
 * Two results side by side. Samples are taken to fall at random and independently, so the variance
 * of a sum of weights is the sum of their squares. A timer is steadier: the errors are on the safe
 * side.
 */
#pragma once

#include "report/profile.h"

enum normalization {
    NORMALIZE_NONE,
    NORMALIZE_PERCENT,
    NORMALIZE_OPERATIONS,
};

struct comparison {
    const struct result *results[2];
    enum normalization normalization;
    double operations[2]; /* what each result's run got done */
};

/* Takes the value of -normalize. */
bool comparison_set_normalization(struct comparison *comparison, const char *text,
                                  struct error *error);

/* The first result's main metric is that of both, unless the query names one. */
bool comparison_profile_init(struct profile *profile, const struct comparison *comparison,
                             size_t side, const struct query *query, struct error *error);

struct estimate {
    double value;
    double variance;
};

/* All of the profile, in its stored unit. */
struct estimate estimate_of_profile(const struct profile *profile);
/* A part of one result's whole, in the unit that is compared. */
struct estimate comparison_normalize(const struct comparison *comparison, size_t side,
                                     struct estimate part, struct estimate whole);
/* Chance moves the estimate further than this once in twenty times. */
double sampling_error(double variance);

struct cell comparison_cell(const struct comparison *comparison, const struct metric *metric,
                            double value);
