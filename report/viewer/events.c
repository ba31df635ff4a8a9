/* What a timeline shows besides samples: spans, and the readings of system metrics. */
#include "report/viewer/dataset.h"

struct shown_span {
    struct span_row span;
    uint32_t thread_label;
    uint32_t process_label;
};

typedef ARRAY(struct shown_span) span_list;

/* Those of threads and processes without a selected sample have no track to appear on. */
static span_list choose_spans(const struct dataset *dataset)
{
    const struct catalog *catalog = &dataset->catalog;
    const struct result *result = catalog->result;
    AUTO_FREE uint32_t *of_thread =
        alloc_zeroed(result_row_count(result, TABLE_THREADS), sizeof(uint32_t));
    AUTO_FREE uint32_t *of_process =
        alloc_zeroed(result_row_count(result, TABLE_PROCESSES), sizeof(uint32_t));
    for (size_t id = 1; id < catalog->classes.count; id++) {
        uint32_t thread = catalog_class(catalog, id)->thread;
        of_thread[thread] = dataset->facets.label_of[FACET_THREAD][id];
        of_process[result_thread(result, thread)->process] =
            dataset->facets.label_of[FACET_PROCESS][id];
    }

    span_list spans = {0};
    for (size_t id = 1; id < result_row_count(result, TABLE_SPANS); id++) {
        const struct span_row *span = result_span(result, id);
        uint32_t process = span->process ?: result_thread(result, span->thread)->process;
        struct shown_span shown = {*span, of_thread[span->thread], of_process[process]};
        bool has_track = span->kind == SPAN_TASK
                             ? shown.thread_label
                             : span->kind == SPAN_PAUSE || span->kind == SPAN_MARK || !process ||
                                   shown.process_label;
        if (has_track && span->time_us <= catalog->end_us &&
            span->time_us + span->duration_us >= catalog->start_us)
            array_push(&spans, shown);
    }
    return spans;
}

static int most_notable_first(const void *left, const void *right)
{
    const struct span_row *a = left, *b = right;
    return COMPARE(b->kind == SPAN_MARK, a->kind == SPAN_MARK)
               ?: COMPARE(b->duration_us, a->duration_us);
}

/* Of two that start together, the outer one comes first. */
static int earliest_first(const void *left, const void *right)
{
    const struct span_row *a = left, *b = right;
    return COMPARE(a->time_us, b->time_us) ?: COMPARE(b->duration_us, a->duration_us);
}

static void write_spans(const struct dataset *dataset, size_t limit, struct packet *packet)
{
    span_list spans = choose_spans(dataset);
    packet_set(packet, "omittedSpans", json_integer((json_int_t)(MAX(spans.count, limit) - limit)));
    if (spans.count > limit) {
        array_sort(&spans, most_notable_first);
        spans.count = limit;
    }
    array_sort(&spans, earliest_first);

    CLEANUP(string_table_deinit) struct string_table names;
    string_table_init(&names);
    packet_column(packet, "spans");
    uint64_t previous_us = 0;
    array_for_each(shown, &spans) {
        const struct span_row *span = &shown->span;
        const uint64_t values[] = {
            span->time_us - previous_us,
            span->duration_us,
            span->kind,
            string_table_intern(&names, result_string(dataset->catalog.result, span->name)),
            shown->thread_label,
            shown->process_label,
        };
        for (size_t i = 0; i < COUNT_OF(values); i++)
            packet_put(packet, values[i]);
        previous_us = span->time_us;
    }
    json_t *list = json_array();
    array_for_each(name, &names.strings)
        json_array_append_new(list, json_string(*name));
    packet_set(packet, "spanNames", list);
    array_deinit(&spans);
}

static int by_series_and_time(const void *left, const void *right)
{
    const struct reading_row *a = left, *b = right;
    return COMPARE(a->metric, b->metric)
               ?: COMPARE(a->subject, b->subject) ?: COMPARE(a->time_us, b->time_us);
}

/* Puts every `stride` readings as their last time and their mean. Returns the number of points. */
static size_t put_series(const struct reading_row *readings, size_t count, size_t stride,
                         struct packet *packet)
{
    uint64_t previous_us = 0;
    size_t points = 0;
    for (size_t first = 0; first < count; first += stride, points++) {
        size_t end = first;
        __uint128_t sum = 0;
        do
            sum += readings[end++].value;
        while (end < count && end - first < stride);
        packet_put(packet, readings[end - 1].time_us - previous_us);
        packet_put(packet, (uint64_t)(sum / (end - first)));
        previous_us = readings[end - 1].time_us;
    }
    return points;
}

static void write_readings(const struct catalog *catalog, size_t limit, struct packet *packet)
{
    const struct result *result = catalog->result;
    ARRAY(struct reading_row) readings = {0};
    for (size_t id = 1; id < result_row_count(result, TABLE_READINGS); id++) {
        const struct reading_row *reading = RESULT_ROW(result, TABLE_READINGS, reading_row, id);
        if (reading->time_us >= catalog->start_us && reading->time_us <= catalog->end_us)
            array_push(&readings, *reading);
    }
    array_sort(&readings, by_series_and_time);

    size_t stride = readings.count / limit + 1;
    json_t *series = json_array();
    packet_column(packet, "readings");
    for (size_t start = 0, end = 0; start < readings.count; start = end) {
        const struct reading_row *first = &readings.items[start];
        while (end < readings.count && readings.items[end].metric == first->metric &&
               readings.items[end].subject == first->subject)
            end++;
        const struct metric_row *metric = result_metric(result, first->metric);
        json_int_t points = (json_int_t)put_series(first, end - start, stride, packet);
        json_array_append_new(series, json_pack("[sssI]", result_string(result, metric->name),
                                                result_string(result, first->subject),
                                                result_string(result, metric->unit), points));
    }
    packet_set(packet, "series", series);
    packet_set(packet, "readingsPerPoint", json_integer((json_int_t)stride));
    array_deinit(&readings);
}

void events_write(const struct dataset *dataset, size_t limit, struct packet *packet)
{
    write_spans(dataset, limit, packet);
    write_readings(&dataset->catalog, limit, packet);
}
