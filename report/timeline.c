/* The metric over time, in bins of equal length. */
#include <stddef.h>

#include "common/clock.h"
#include "report/report.h"

enum {
    MOST_DEFAULT_BINS = 50,
    MOST_BINS = 100000,
    SHORTEST_DEFAULT_BIN_US = 1000,
};

static const char longest_bar[] = "##############################";

enum {
    VALUE_BIN,
    VALUE_START,
    VALUE_END,
    VALUE_SELF,
    VALUE_BAR,
    VALUE_COUNT,
};

/* One group's share of one bin. */
struct slot {
    uint32_t bin; /* plus 1 */
    uint32_t frame_group;
    uint32_t thread_group;
    struct traits traits;
    uint32_t frame;
    uint32_t thread;
    uint64_t weight;
};

struct timeline {
    const struct result *result;
    uint64_t start_us;
    uint64_t end_us;
    uint64_t bin_us;
    uint32_t bin_count;
    unsigned keys;
    struct partition frames;
    struct partition threads;
    struct row_table slots;
    uint32_t recent; /* the slot used last */
    uint64_t total;
};

/* The shortest of 1, 2, 5, 10, 20... milliseconds that is long enough. */
static uint64_t round_bin_us(uint64_t span_us)
{
    static const uint64_t steps[] = {1, 2, 5};
    for (uint64_t unit = SHORTEST_DEFAULT_BIN_US;; unit *= 10)
        for (size_t i = 0; i < COUNT_OF(steps); i++)
            if (steps[i] * unit > (span_us - 1) / MOST_DEFAULT_BINS)
                return steps[i] * unit;
}

static void plan_bins(struct timeline *timeline, const struct query *query)
{
    uint64_t start = UINT64_MAX, end = 0;
    array_for_each(part, &timeline->result->parts) {
        start = MIN(start, part->start_us);
        end = MAX(end, part->end_us);
    }
    end = MIN(end, query->until_us ? query->until_us : UINT64_MAX);
    start = MAX(MIN(start, end), query->from_us);
    uint64_t span = end > start ? end - start : 1;
    timeline->start_us = start;
    timeline->end_us = start + span;
    timeline->bin_us =
        query->limit ? (span - 1) / MIN(query->limit, MOST_BINS) + 1 : round_bin_us(span);
    timeline->bin_count = (span - 1) / timeline->bin_us + 1;
}

static uint32_t bin_at(const struct timeline *timeline, uint64_t time_us)
{
    uint64_t bin = (time_us - MIN(time_us, timeline->start_us)) / timeline->bin_us;
    return MIN(bin, timeline->bin_count - 1);
}

static uint64_t bin_start_us(const struct timeline *timeline, uint32_t bin)
{
    return MIN(timeline->start_us + bin * timeline->bin_us, timeline->end_us);
}

static void add_weight(struct timeline *timeline, struct slot *key, uint32_t bin, uint64_t weight)
{
    key->bin = bin + 1;
    if (memcmp(row_table_at(&timeline->slots, timeline->recent), key,
               offsetof(struct slot, frame)) != 0)
        timeline->recent = row_table_intern(&timeline->slots, key);
    ((struct slot *)row_table_at(&timeline->slots, timeline->recent))->weight += weight;
}

/* A wait is spread over the bins that it lasted through. */
static void add_sample(struct timeline *timeline, const struct sample_row *sample)
{
    uint32_t frame =
        timeline->frames.group_count > 1 ? result_stack(timeline->result, sample->stack)->frame : 0;
    struct slot key = {
        .frame_group = timeline->frames.group_of[frame],
        .thread_group = timeline->threads.group_of[sample->thread],
        .traits = traits_of_sample(sample, timeline->keys),
        .frame = frame,
        .thread = sample->thread,
    };
    uint32_t bin = bin_at(timeline, sample->time_us);
    uint32_t last =
        sample->duration_us ? bin_at(timeline, sample->time_us + sample->duration_us - 1) : bin;
    uint64_t spread = 0;
    for (; bin < last; bin++) {
        uint64_t so_far = (__uint128_t)sample->weight *
                          (bin_start_us(timeline, bin + 1) - sample->time_us) / sample->duration_us;
        add_weight(timeline, &key, bin, so_far - spread);
        spread = so_far;
    }
    add_weight(timeline, &key, bin, sample->weight - spread);
    timeline->total += sample->weight;
}

static void add_samples(void *timeline, const struct sample_row *samples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_sample(timeline, &samples[i]);
}

static int in_time_order(const void *left, const void *right)
{
    const struct slot *a = left, *b = right;
    if (a->bin != b->bin)
        return COMPARE(a->bin, b->bin);
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : memcmp(a, b, sizeof(*a));
}

static void add_rows(struct sheet *sheet, struct timeline *timeline, const struct metric *metric)
{
    struct slot *slots = timeline->slots.rows;
    size_t count = timeline->slots.count;
    qsort(slots, count, sizeof(*slots), in_time_order);
    uint64_t peak = 1;
    for (size_t i = 1; i < count; i++)
        peak = MAX(peak, slots[i].weight);

    for (const struct slot *slot = slots + 1; slot < slots + count; slot++) {
        size_t room = sizeof(longest_bar) - 1;
        size_t bar = ((__uint128_t)slot->weight * room + peak - 1) / peak;
        const struct cell values[VALUE_COUNT] = {
            [VALUE_BIN] = cell_number(CELL_INTEGER, slot->bin - 1),
            [VALUE_START] = cell_number(CELL_SECONDS, bin_start_us(timeline, slot->bin - 1)),
            [VALUE_END] = cell_number(CELL_SECONDS, bin_start_us(timeline, slot->bin)),
            [VALUE_SELF] = metric_cell(metric, slot->weight),
            [VALUE_BAR] = cell_text(longest_bar + room - bar),
        };
        sheet_add_row(sheet, &(struct subject){slot->frame, slot->thread, slot->traits}, values);
    }
}

static void add_table(struct report *report, struct timeline *timeline,
                      const struct selection *selection)
{
    const struct metric *metric = &selection->metric;
    const struct column columns[VALUE_COUNT] = {
        [VALUE_BIN] = {"number", "timeBin", IN_ALL, .is_key = true},
        [VALUE_START] = {"start", "Bin Start Time", .audience = IN_ALL},
        [VALUE_END] = {"end", "Bin End Time", .audience = IN_ALL},
        [VALUE_SELF] = {"self", describer_format(&report->describer, "%s:Self", metric->title),
                        .audience = IN_ALL},
        [VALUE_BAR] = {"bar", "Chart", IN_TEXT, .is_optional = true},
    };
    CLEANUP(sheet_deinit)
    struct sheet sheet = report_add_sheet(
        report, "bin", &(struct profile){.metric = *metric, .total = timeline->total});
    sheet_add_keys(&sheet, &selection->query->grouping);
    sheet_add_values(&sheet, columns, VALUE_COUNT);
    add_rows(&sheet, timeline, metric);
    report_note_selection(report, selection->query, timeline->total, selection->hid_idle_waits);
}

static bool gather(struct report *report, const struct result *result, const struct query *query,
                   struct error *error)
{
    CLEANUP(selection_deinit) struct selection selection;
    if (!selection_init(&selection, result, query, error))
        return false;
    struct timeline timeline = {
        .result = result,
        .keys = grouping_bits(&query->grouping),
        .frames = grouping_partition(&query->grouping, result, SCOPE_FRAME),
        .threads = grouping_partition(&query->grouping, result, SCOPE_THREAD),
    };
    row_table_init(&timeline.slots, sizeof(struct slot), offsetof(struct slot, frame));
    plan_bins(&timeline, query);
    for (uint32_t bin = 0; !timeline.keys && bin < timeline.bin_count; bin++)
        add_weight(&timeline, &(struct slot){0}, bin, 0);

    bool is_read = selection_scan(&selection, add_samples, &timeline, error);
    if (is_read)
        add_table(report, &timeline, &selection);
    partition_deinit(&timeline.frames);
    partition_deinit(&timeline.threads);
    row_table_deinit(&timeline.slots);
    return is_read;
}

const struct report_type report_timeline = {
    .name = "timeline",
    .help = "The time spent in each stretch of the run.",
    .group_keys = ALL_KEYS,
    .abilities = CAN_SORT,
    .gather = gather,
};
