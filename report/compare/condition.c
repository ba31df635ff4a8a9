#include "report/compare/condition.h"

#include <math.h>

#include "common/text.h"

enum {
    /* With fewer, the error is not near enough to a normal distribution. */
    SAMPLES_TO_FAIL = 30,
    /* With fewer, a change of 30% would pass unseen, whatever the condition. */
    SAMPLES_TO_PASS = 100,
};

static bool refuse(const char *text, struct error *error)
{
    error_usage(error, "-fail-if cannot be '%s'", text);
    return error_hint(error,
                      "write it as 'function=NAME total>+10%%', with total or self, and > or <");
}

/* The test comes last, since a name may hold spaces and angle brackets. */
bool condition_init(struct condition *condition, const char *text, struct error *error)
{
    *condition = (struct condition){.text = text};
    AUTO_FREE char *subject = string_copy(text);
    char *sign = subject + strlen(subject), *unit;
    while (sign > subject && !strchr("<>", sign[-1]))
        sign--;
    condition->percent = strtod(sign, &unit);
    if (sign == subject || unit == sign || !text_equals(unit, "%") ||
        !(condition->percent >= -100 && condition->percent <= 1e9))
        return refuse(text, error);
    condition->is_above = *--sign == '>';
    while (sign > subject && sign[-1] == ' ')
        sign--;
    *sign = '\0';

    char *space = strrchr(subject, ' '), *measure = space ? space + 1 : subject;
    bool is_total = text_equals(measure, "total");
    if (!is_total && !text_equals(measure, "self"))
        return refuse(text, error);
    if (!space)
        return true;
    *space = '\0';
    if (!strchr(subject, '='))
        return refuse(text, error);
    if (!query_set(&condition->subject, "filter", subject, error))
        return error_prefix(error, "-fail-if");
    struct filter *filter = condition->subject.filters.items;
    filter->matches_callers |= is_total && group_keys[filter->key].scope == SCOPE_FRAME;
    return true;
}

void condition_deinit(struct condition *condition)
{
    query_deinit(&condition->subject);
}

static struct estimate sum_matches(const struct condition *condition, const struct profile *profile)
{
    CLEANUP(sieve_deinit) struct sieve sieve;
    sieve_init(&sieve, profile->result, &condition->subject);
    struct estimate sum = {0};
    array_for_each(weight, &profile->weights) {
        struct origin origin = profile_origin(profile, weight->origin);
        if (sieve_passes(&sieve, weight->stack, origin.thread, origin.traits)) {
            sum.value += (double)weight->weight;
            sum.variance += weight->variance;
        }
    }
    return sum;
}

struct measurement {
    struct metric metric;
    struct estimate sides[2];
    double
        samples; /* of the side with more; where weights differ, so many equal ones are as good */
};

static bool measure_sides(const struct condition *condition, const struct comparison *comparison,
                          struct query query, struct measurement *measurement, struct error *error)
{
    const struct filter *filter = condition->subject.filters.items;
    query.grouping = grouping_by(filter ? filter->key : KEY_FUNCTION);
    for (size_t side = 0; side < 2; side++) {
        CLEANUP(profile_deinit) struct profile profile;
        if (!comparison_profile_init(&profile, comparison, side, &query, error))
            return false;
        const char *path = profile.result->path;
        if (!profile.total)
            return error_set(error, "-fail-if: %s has no samples to compare", path);
        if (filter && filter->matches_callers && !profile.has_stacks)
            return error_set(error, "-fail-if: %s has no stacks, so its totals are unknown", path);
        struct estimate part = sum_matches(condition, &profile);
        if (part.variance > 0)
            measurement->samples =
                fmax(measurement->samples, part.value * part.value / part.variance);
        measurement->sides[side] =
            comparison_normalize(comparison, side, part, estimate_of_profile(&profile));
        measurement->metric = profile.metric;
    }
    return true;
}

static enum outcome decide(const struct condition *condition, struct estimate first,
                           struct estimate second)
{
    double factor = 1 + condition->percent / 100;
    double excess = (first.value - factor * second.value) * (condition->is_above ? 1 : -1);
    if (excess > sampling_error(first.variance + factor * factor * second.variance))
        return OUTCOME_MET;
    return excess > 0 ? OUTCOME_IN_DOUBT : OUTCOME_NOT_MET;
}

bool condition_judge(const struct condition *condition, const struct comparison *comparison,
                     const struct query *query, struct judgement *judgement, struct error *error)
{
    struct measurement measured = {0};
    if (!measure_sides(condition, comparison, *query, &measured, error))
        return false;
    if (measured.samples <= 0) {
        error_set(error, "-fail-if '%s' matches no sample in either result", condition->text);
        return error_hint(error, "write the name as -report top-down shows it; * matches anything");
    }
    struct estimate first = measured.sides[0], second = measured.sides[1];
    *judgement = (struct judgement){
        .outcome = decide(condition, first, second),
        .first = comparison_cell(comparison, &measured.metric, first.value),
        .second = comparison_cell(comparison, &measured.metric, second.value),
    };
    int needed = judgement->outcome == OUTCOME_MET ? SAMPLES_TO_FAIL : SAMPLES_TO_PASS;
    if (round(measured.samples) < needed) {
        error_set(error, "-fail-if '%s' has too few samples to tell: %.0f of at least %d",
                  condition->text, measured.samples, needed);
        return error_hint(error, "profile longer runs, or add -knob sampling-interval=1");
    }
    if (second.value > 0) {
        double ratio = first.value / second.value;
        double spread = sampling_error(first.variance + ratio * ratio * second.variance);
        judgement->change = cell_real(CELL_PERCENT, 100 * (ratio - 1));
        judgement->error = cell_real(CELL_PERCENT, 100 * spread / second.value);
    }
    return true;
}
