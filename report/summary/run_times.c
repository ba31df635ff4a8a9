/* Sets the sampled time against the clock and against the kernel's own account of the targets. */
#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "report/summary/summary.h"
#include "result/vocabulary.h"

static struct run_times measure_clock(const struct result *result)
{
    uint64_t start_us = UINT64_MAX, end_us = 0;
    array_for_each(part, &result->parts) {
        start_us = MIN(start_us, part->start_us);
        end_us = MAX(end_us, part->end_us);
    }
    start_us = MIN(start_us, end_us);
    return (struct run_times){start_us * NS_PER_US, .elapsed = (end_us - start_us) * NS_PER_US};
}

static int earliest_first(const void *a, const void *b)
{
    return COMPARE(((const struct span_row *)a)->time_us, ((const struct span_row *)b)->time_us);
}

/* The pauses of several parts may overlap. */
static uint64_t paused_ns(const struct result *result)
{
    ARRAY(struct span_row) pauses = {0};
    for (uint32_t id = 1; id < result_row_count(result, TABLE_SPANS); id++)
        if (result_span(result, id)->kind == SPAN_PAUSE)
            array_push(&pauses, *result_span(result, id));
    array_sort(&pauses, earliest_first);

    uint64_t paused_us = 0, counted_until_us = 0;
    array_for_each(pause, &pauses) {
        uint64_t start_us = MAX(pause->time_us, counted_until_us);
        counted_until_us = MAX(pause->time_us + pause->duration_us, start_us);
        paused_us += counted_until_us - start_us;
    }
    array_deinit(&pauses);
    return paused_us * NS_PER_US;
}

static uint64_t sampled_ns(const struct profile *profile)
{
    return text_equals(profile->metric.name, METRIC_CPU_TIME) ? profile->total : 0;
}

static uint64_t period_ns(const struct profile *profile)
{
    const char *stored = result_fact(profile->result, 0, FACT_SAMPLING_INTERVAL);
    uint64_t period = stored ? strtoull(stored, NULL, 10) : 0;
    return period || !profile->sample_count ? period : sampled_ns(profile) / profile->sample_count;
}

/* A timer is steadier than chance, so one standard deviation of a random count is a wide margin. */
bool exceeds_sampling_error(uint64_t gap, uint64_t expected, uint64_t period)
{
    return (double)gap > fmax(sqrt((double)expected * (double)period), 2.0 * (double)period);
}

/* A thread that ended without a sample ran for less than one period. */
static bool short_threads_explain(const struct result *result, const struct run_times *times)
{
    const char *scope = result_fact(result, 0, FACT_SAMPLING_SCOPE);
    __uint128_t at_most = (__uint128_t)result_count(result, COUNT_SHORT_THREADS) * times->period;
    return times->unseen && !result_fact(result, 0, FACT_UNSAMPLED) &&
           at_most >= times->unseen / 2 && (!scope || text_equals(scope, "thread"));
}

struct run_times run_times_compute(const struct profile *profile)
{
    const struct result *result = profile->result;
    struct run_times times = measure_clock(result);
    times.paused = MIN(paused_ns(result), times.elapsed);
    times.period = period_ns(profile);
    times.sampled = sampled_ns(profile);

    uint64_t kernel = result_count(result, COUNT_ACCOUNT_KERNEL);
    uint64_t account = result_count(result, COUNT_ACCOUNT_USER) + kernel;
    uint64_t gap = account - MIN(times.sampled, account);
    /* The account's sum is exact, but its split into user and kernel time is itself sampled. */
    if (result_fact(result, 0, FACT_KERNEL_HIDDEN))
        times.hidden_kernel = MIN(kernel, gap);
    gap -= times.hidden_kernel;
    if (exceeds_sampling_error(gap, account - times.hidden_kernel, times.period))
        times.unseen = gap;

    times.cpu = times.sampled + times.hidden_kernel + times.unseen;
    times.short_threads_explain_unseen = short_threads_explain(result, &times);
    return times;
}
