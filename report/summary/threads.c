/* How many threads ran at once, and for how long a JVM stopped them all. */
#include "common/clock.h"
#include "common/text.h"
#include "report/summary/summary.h"
#include "result/vocabulary.h"

enum {
    MAX_LEVELS = 1 << 12,
    MAX_ROWS = 9,
    BAR_WIDTH = 30,
    NOTABLE_PAUSES_US = 1000,
};

/* Returns the highest number of threads that has any time, plus 1. */
static size_t sum_levels(const struct result *result, uint64_t *times_ns)
{
    size_t levels = 0;
    for (uint32_t id = 1; id < result_row_count(result, TABLE_COUNTS); id++) {
        const struct count_row *count = RESULT_ROW(result, TABLE_COUNTS, count_row, id);
        const char *key = result_string(result, count->key);
        if (!text_starts_with(key, COUNT_CONCURRENCY_PREFIX) || !count->amount)
            continue;
        size_t level = strtoul(key + strlen(COUNT_CONCURRENCY_PREFIX), NULL, 10);
        level = MIN(level, (size_t)MAX_LEVELS - 1);
        times_ns[level] += count->amount;
        levels = MAX(levels, level + 1);
    }
    return levels;
}

static void add_range(struct summary *summary, struct table *section, size_t first, size_t last,
                      uint64_t time_ns, uint64_t total_ns)
{
    static const char bar[BAR_WIDTH + 1] = "##############################";
    const char *range = first == last
                            ? describer_format(summary->describer, "%zu", first)
                            : describer_format(summary->describer, "%zu-%zu", first, last);
    int width = (int)((double)time_ns / (double)total_ns * BAR_WIDTH + 0.5);
    section_add(section,
                (struct item){describer_format(summary->describer, "running.%s", range), range,
                              cell_seconds(time_ns), cell_percent(time_ns, total_ns),
                              .detail = width ? bar + BAR_WIDTH - MIN(width, BAR_WIDTH) : NULL});
}

static void add_concurrency(struct summary *summary)
{
    AUTO_FREE uint64_t *times_ns = alloc_zeroed(MAX_LEVELS, sizeof(uint64_t));
    size_t levels = sum_levels(summary->result, times_ns);
    uint64_t total_ns = 0;
    for (size_t level = 0; level < levels; level++)
        total_ns += times_ns[level];
    if (!total_ns)
        return;
    const char *timing = result_fact(summary->result, 0, FACT_WAIT_TIMING);
    bool is_estimate = timing && text_equals(timing, "polling");
    struct table *section = summary_add_section(summary, "concurrency",
                                                is_estimate ? "Threads Running at Once (Estimated)"
                                                            : "Threads Running at Once");
    /* None and one matter most, so they keep rows of their own. */
    size_t step = levels > MAX_ROWS ? (levels - 2 + MAX_ROWS - 3) / (MAX_ROWS - 2) : 1;
    for (size_t first = 0, last; first < levels; first = last + 1) {
        last = first < 2 ? first : MIN(first + step, levels) - 1;
        uint64_t time_ns = 0;
        for (size_t level = first; level <= last; level++)
            time_ns += times_ns[level];
        add_range(summary, section, first, last, time_ns, total_ns);
    }
}

static void add_pauses(struct summary *summary, struct table **section, enum span_kind kind,
                       struct item item)
{
    uint64_t total_us = 0, longest_us = 0;
    for (uint32_t id = 1; id < result_row_count(summary->result, TABLE_SPANS); id++) {
        const struct span_row *span = result_span(summary->result, id);
        total_us += span->kind == kind ? span->duration_us : 0;
        longest_us = MAX(longest_us, span->kind == kind ? span->duration_us : 0);
    }
    if (!total_us)
        return;
    item.value = cell_seconds(total_us * NS_PER_US);
    item.percent = cell_percent(total_us * NS_PER_US, summary->times.elapsed);
    item.detail =
        describer_format(summary->describer, "the longest took %.1f ms", (double)longest_us / 1000);
    item.is_minor = total_us < NOTABLE_PAUSES_US;
    if (!*section)
        *section = summary_add_section(summary, "jvm-pauses", "JVM Pauses");
    section_add(*section, item);
}

void summary_add_threads(struct summary *summary)
{
    add_concurrency(summary);
    struct table *pauses = NULL;
    add_pauses(summary, &pauses, SPAN_GC_PAUSE, (struct item){"gc", .name = "GC pauses"});
    add_pauses(summary, &pauses, SPAN_SAFEPOINT,
               (struct item){"safepoints", .name = "Other safepoints"});
}
