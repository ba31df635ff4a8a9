/* The mean and the peak of each of the machine's time series. */
#include "common/clock.h"
#include "common/system_reading.h"
#include "common/text.h"
#include "report/summary/summary.h"

/* A longer gap between two readings is a pause, in which nothing was read. */
#define MAX_SPAN_US US_PER_S
#define FIRST_SPAN_US (US_PER_S / 10)

static const struct {
    const char *name;
    const char *title;
} titles[] = {
    {"cpu.use", "CPU Use"},
    {"cpu.iowait", "CPU Idle in I/O Wait"},
    {"memory.used", "Memory Used"},
    {"memory.cache", "Page Cache"},
    {"memory.dirty", "Dirty Pages"},
    {"memory.read", "Memory Read per Second"},
    {"memory.write", "Memory Written per Second"},
    {"disk.read", "Disk Read per Second"},
    {"disk.write", "Disk Written per Second"},
    {"disk.busy", "Disk Busy"},
    {"net.receive", "Network Received per Second"},
    {"net.send", "Network Sent per Second"},
};

static int by_subject_and_time(const void *left, const void *right)
{
    const struct reading_row *a = left, *b = right;
    return COMPARE(a->subject, b->subject) ?: COMPARE(a->time_us, b->time_us);
}

static struct cell reading_cell(const char *unit, uint64_t value)
{
    return text_equals(unit, SYSTEM_UNIT_PERCENT) ? cell_percent(value, 100)
                                                  : cell_number(CELL_BYTES, value);
}

/* Each reading is the mean since the one before it. */
static uint64_t mean_of(const struct reading_row *readings, size_t count, uint64_t *peak)
{
    __uint128_t sum = 0;
    uint64_t whole_us = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t span_us = i ? readings[i].time_us - readings[i - 1].time_us : FIRST_SPAN_US;
        span_us = MIN(span_us, MAX_SPAN_US);
        sum += (__uint128_t)readings[i].value * span_us;
        whole_us += span_us;
        *peak = MAX(*peak, readings[i].value);
    }
    return (uint64_t)((sum + whole_us / 2) / MAX(whole_us, 1));
}

static void add_series(struct summary *summary, struct table *section, size_t index,
                       const struct reading_row *readings, size_t count, bool has_total)
{
    const struct result *result = summary->result;
    const char *unit = result_string(result, result_metric(result, readings->metric)->unit);
    const char *subject = result_string(result, readings->subject);
    uint64_t peak = 0, mean = mean_of(readings, count, &peak);
    struct cell_scratch scratch;
    struct item item = {titles[index].name, titles[index].title, reading_cell(unit, mean),
                        .detail =
                            describer_format(summary->describer, "peak %s",
                                             cell_readable(reading_cell(unit, peak), &scratch))};
    if (*subject) {
        item.id = describer_format(summary->describer, "%s.%s", item.id, subject);
        item.name = has_total ? subject
                              : describer_format(summary->describer, "%s, %s", item.name, subject);
        item.depth = has_total;
        item.is_minor = !peak;
    }
    section_add(section, item);
}

static void add_metric(struct summary *summary, struct table *section, size_t index)
{
    const struct result *result = summary->result;
    ARRAY(struct reading_row) readings = {0};
    for (size_t id = 1; id < result_row_count(result, TABLE_READINGS); id++) {
        const struct reading_row *reading = RESULT_ROW(result, TABLE_READINGS, reading_row, id);
        const char *name = result_string(result, result_metric(result, reading->metric)->name);
        if (text_equals(name, titles[index].name) &&
            reading->time_us >= summary->times.start / NS_PER_US)
            array_push(&readings, *reading);
    }
    array_sort(&readings, by_subject_and_time);
    for (size_t start = 0, end = 0; start < readings.count; start = end) {
        while (end < readings.count && readings.items[end].subject == readings.items[start].subject)
            end++;
        add_series(summary, section, index, &readings.items[start], end - start,
                   !readings.items[0].subject);
    }
    array_deinit(&readings);
}

void summary_add_readings(struct summary *summary)
{
    if (result_row_count(summary->result, TABLE_READINGS) <= 1)
        return;
    struct table *section = summary_add_section(summary, "system", "The Whole Machine, on Average");
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        add_metric(summary, section, i);
}
