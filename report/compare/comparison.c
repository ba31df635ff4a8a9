#include "report/compare/comparison.h"

#include <math.h>

#include "common/text.h"

#define OPERATIONS_PREFIX "ops:"
#define STANDARD_DEVIATIONS 1.96

static bool take_operations(const char **text, char end, double *operations)
{
    char *rest;
    *operations = strtod(*text, &rest);
    *text = rest + 1;
    return *rest == end && *operations >= 1e-9 && *operations <= 1e18;
}

bool comparison_set_normalization(struct comparison *comparison, const char *text,
                                  struct error *error)
{
    if (text_equals(text, "percent")) {
        comparison->normalization = NORMALIZE_PERCENT;
        return true;
    }
    if (text_starts_with(text, OPERATIONS_PREFIX)) {
        const char *rest = text + strlen(OPERATIONS_PREFIX);
        comparison->normalization = NORMALIZE_OPERATIONS;
        if (take_operations(&rest, ',', &comparison->operations[0]) &&
            take_operations(&rest, '\0', &comparison->operations[1]))
            return true;
    }
    error_usage(error, "-normalize takes percent or ops:A,B, not '%s'", text);
    return error_hint(error, "A and B are how many operations each run did, and more than 0");
}

bool comparison_profile_init(struct profile *profile, const struct comparison *comparison,
                             size_t side, const struct query *query, struct error *error)
{
    *profile = (struct profile){0};
    struct metric metric;
    if (!metric_find(comparison->results[0], query->metric, &metric, error))
        return false;
    struct query named = *query;
    named.metric = metric.name;
    named.sums_variances = true;
    if (!profile_init(profile, comparison->results[side], &named, error))
        return false;
    return profile->metric.type == metric.type ||
           error_set(error, "the two results measure %s in different units", metric.name);
}

struct estimate estimate_of_profile(const struct profile *profile)
{
    struct estimate whole = {.value = (double)profile->total};
    array_for_each(weight, &profile->weights)
        whole.variance += weight->variance;
    return whole;
}

static struct estimate share_of(struct estimate part, struct estimate whole)
{
    if (whole.value <= 0)
        return (struct estimate){0};
    /* The part is in the whole too, so chance moves the two together. */
    double share = part.value / whole.value, outside = fmax(whole.variance - part.variance, 0);
    double variance = part.variance * (1 - share) * (1 - share) + outside * share * share;
    return (struct estimate){100 * share, 100 * 100 * variance / (whole.value * whole.value)};
}

struct estimate comparison_normalize(const struct comparison *comparison, size_t side,
                                     struct estimate part, struct estimate whole)
{
    double operations = comparison->operations[side];
    switch (comparison->normalization) {
    case NORMALIZE_PERCENT:
        return share_of(part, whole);
    case NORMALIZE_OPERATIONS:
        return (struct estimate){part.value / operations, part.variance / operations / operations};
    default:
        return part;
    }
}

double sampling_error(double variance)
{
    return STANDARD_DEVIATIONS * sqrt(variance);
}

struct cell comparison_cell(const struct comparison *comparison, const struct metric *metric,
                            double value)
{
    switch (comparison->normalization) {
    case NORMALIZE_PERCENT:
        return cell_real(CELL_PERCENT, value);
    case NORMALIZE_OPERATIONS:
        return cell_real(CELL_DECIMAL, value);
    default:
        return cell_real(metric->type, metric->type == CELL_SECONDS ? value / 1e9 : value);
    }
}
