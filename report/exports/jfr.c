/* A JFR recording of one chunk, whose ticks are nanoseconds. */
#include <endian.h>
#include <inttypes.h>

#include "common/clock.h"
#include "common/text.h"
#include "report/exports/export.h"
#include "report/exports/jfr_pools.h"

enum {
    /* How many execution samples may stand for the weights: to be exact, and else at the least. */
    EXACT_EVENT_COUNT = 4 << 20,
    ROUNDED_EVENT_COUNT = 100000,
    COMPRESSED_INTEGERS = 1,
    HEADER_SIZE = 68,
};

#define NOT_AVAILABLE ((uint64_t)INT64_MIN)

struct writer {
    struct excerpt *excerpt;
    struct jfr_pools pools;
    enum jfr_type_id *event_of_metric;
    struct buffer out, fields;

    /* An execution sample has no weight: each stands for one interval. */
    uint64_t sample_count, total, interval;
    const uint32_t *distinct_stack;
    uint64_t *written_of_stack, *weight_of_stack; /* by distinct stack */
};

static enum jfr_type_id event_for(const char *metric)
{
    static const struct {
        const char *metric;
        enum jfr_type_id event;
    } events[] = {
        {METRIC_WAIT_TIME, JFR_THREAD_PARK}, {METRIC_ALLOCATED, JFR_ALLOCATION_SAMPLE},
        {METRIC_LIVE, JFR_LIVE_OBJECT},      {METRIC_READ, JFR_FILE_READ},
        {METRIC_WRITTEN, JFR_FILE_WRITE},
    };
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (text_equals(metric, events[i].metric))
            return events[i].event;
    return JFR_EXECUTION_SAMPLE;
}

static void measure(void *context, const struct sample_row *sample)
{
    struct writer *writer = context;
    if (writer->event_of_metric[sample->metric] != JFR_EXECUTION_SAMPLE)
        return;
    writer->sample_count++;
    writer->total += MIN(sample->weight, UINT64_MAX - writer->total);
    for (uint64_t other = sample->weight; other;) {
        uint64_t rest = writer->interval % other;
        writer->interval = other;
        other = rest;
    }
}

/* The greatest common divisor of the weights, unless that takes too many events. */
static bool choose_interval(struct writer *writer, struct error *error)
{
    if (!excerpt_scan(writer->excerpt, measure, writer, error))
        return false;
    if (writer->interval && writer->total / writer->interval >
                                MAX(2 * writer->sample_count, (uint64_t)EXACT_EVENT_COUNT))
        writer->interval = writer->total / MAX(writer->sample_count, (uint64_t)ROUNDED_EVENT_COUNT);
    return true;
}

/* A large result may have several ids for one stack, each of which would be rounded up. */
static uint32_t *number_distinct_stacks(const struct result *result)
{
    size_t count = result_row_count(result, TABLE_STACKS);
    uint32_t *numbers = alloc_zeroed(count, sizeof(*numbers));
    struct row_table distinct;
    row_table_init(&distinct, sizeof(struct stack_row), sizeof(struct stack_row));
    for (size_t id = 1; id < count; id++) {
        const struct stack_row *stack = result_stack(result, id);
        numbers[id] =
            row_table_intern(&distinct, &(struct stack_row){numbers[stack->caller], stack->frame});
    }
    row_table_deinit(&distinct);
    return numbers;
}

/* What rounding leaves over goes to the stack's next sample, and no stack is left out. */
static uint64_t count_events(struct writer *writer, const struct sample_row *sample)
{
    uint32_t stack = writer->distinct_stack[sample->stack];
    uint64_t weight = writer->weight_of_stack[stack] += sample->weight;
    uint64_t due =
        MAX(weight / writer->interval + (weight % writer->interval > writer->interval / 2), 1U);
    uint64_t *written = &writer->written_of_stack[stack], count = due - MIN(due, *written);
    *written += count;
    return count;
}

static void put_wait(struct writer *writer, const struct sample_row *sample, uint64_t thread,
                     uint64_t stack)
{
    struct buffer *fields = &writer->fields;
    JFR_PUT_NUMBERS(fields, sample->time_us * NS_PER_US, sample->weight, thread, stack);
    uint64_t class = sample->object ? jfr_pools_object_class(&writer->pools, sample->object) : 0;
    if (sample->wait == WAIT_LOCK) {
        JFR_PUT_NUMBERS(fields, class, jfr_pools_thread(&writer->pools, sample->peer), 0);
        jfr_put_event(&writer->out, JFR_MONITOR_ENTER, fields);
    } else if (sample->wait == WAIT_SLEEP) {
        jfr_put_number(fields, sample->duration_us * NS_PER_US / NS_PER_MS);
        jfr_put_event(&writer->out, JFR_THREAD_SLEEP, fields);
    } else {
        JFR_PUT_NUMBERS(fields, class, NOT_AVAILABLE, NOT_AVAILABLE, 0);
        jfr_put_event(&writer->out, JFR_THREAD_PARK, fields);
    }
}

static void put_sample(void *context, const struct sample_row *sample)
{
    struct writer *writer = context;
    struct buffer *fields = &writer->fields;
    enum jfr_type_id event = writer->event_of_metric[sample->metric];
    uint64_t time_ns = sample->time_us * NS_PER_US;
    uint64_t thread = jfr_pools_thread(&writer->pools, sample->thread);
    uint64_t stack = jfr_pools_stack(&writer->pools, sample->stack);
    if (event == JFR_EXECUTION_SAMPLE) {
        for (uint64_t left = count_events(writer, sample); left; left--) {
            JFR_PUT_NUMBERS(fields, time_ns, thread, stack, JFR_STATE_RUNNABLE);
            jfr_put_event(&writer->out, event, fields);
        }
    } else if (event == JFR_THREAD_PARK) {
        put_wait(writer, sample, thread, stack);
    } else if (event == JFR_FILE_READ || event == JFR_FILE_WRITE) {
        JFR_PUT_NUMBERS(fields, time_ns, sample->duration_us * NS_PER_US, thread, stack);
        jfr_put_string(fields, result_string(writer->excerpt->result, sample->object));
        jfr_put_number(fields, sample->weight);
        if (event == JFR_FILE_READ)
            jfr_put_number(fields, false);
        jfr_put_event(&writer->out, event, fields);
    } else {
        JFR_PUT_NUMBERS(fields, time_ns, thread, stack,
                        jfr_pools_object_class(&writer->pools, sample->object), sample->weight);
        if (event == JFR_LIVE_OBJECT)
            jfr_put_number(fields, time_ns);
        jfr_put_event(&writer->out, event, fields);
    }
}

static void put_setting(struct writer *writer, const char *name, const char *value)
{
    JFR_PUT_NUMBERS(&writer->fields, 0, JFR_EXECUTION_SAMPLE);
    jfr_put_string(&writer->fields, name);
    jfr_put_string(&writer->fields, value);
    jfr_put_event(&writer->out, JFR_SETTING, &writer->fields);
}

/* `event` and `interval` are async-profiler's way to say it, and `period` the JDK's. */
static void put_settings(struct writer *writer)
{
    const char *metric = writer->excerpt->selection.metric.name;
    bool is_cpu = text_equals(metric, METRIC_CPU_TIME) || text_equals(metric, METRIC_WALL_TIME);
    AUTO_FREE char *interval = string_format("%" PRIu64, writer->interval);
    AUTO_FREE char *period = string_format("%s ns", interval);
    put_setting(writer, "enabled", "true");
    put_setting(writer, "event", is_cpu ? "cpu" : metric);
    put_setting(writer, "interval", interval);
    if (is_cpu)
        put_setting(writer, "period", period);
}

static void put_spans_and_labels(struct writer *writer)
{
    const struct excerpt *excerpt = writer->excerpt;
    struct buffer *fields = &writer->fields;
    for (uint32_t id = 1; id < result_row_count(excerpt->result, TABLE_SPANS); id++) {
        struct span_row span;
        if (!excerpt_take_span(excerpt, id, &span) ||
            (span.kind != SPAN_TASK && span.kind != SPAN_MARK))
            continue;
        JFR_PUT_NUMBERS(fields, span.time_us * NS_PER_US, span.duration_us * NS_PER_US,
                        jfr_pools_thread(&writer->pools, span.thread));
        jfr_put_string(fields, result_string(excerpt->result, span.name));
        jfr_put_event(&writer->out, span.kind == SPAN_TASK ? JFR_TASK : JFR_MARK, fields);
    }
    array_for_each(label, &excerpt->labels) {
        jfr_put_number(fields, 0);
        jfr_put_string(fields, label->key);
        jfr_put_string(fields, label->value);
        jfr_put_event(&writer->out, JFR_LABEL, fields);
    }
}

/* The metadata comes last, since older versions of Mission Control read no event after it. */
static void write_chunk(struct writer *writer, struct sink *sink)
{
    size_t constants_offset = HEADER_SIZE + writer->out.size;
    jfr_pools_put(&writer->pools, &writer->out);
    size_t metadata_offset = HEADER_SIZE + writer->out.size;
    jfr_put_metadata(&writer->out);
    const uint64_t header[] = {
        htobe64(HEADER_SIZE + writer->out.size),
        htobe64(constants_offset),
        htobe64(metadata_offset),
        htobe64(writer->excerpt->result->anchor_unix_ns),
        htobe64(MAX(writer->excerpt->end_us, 1U) * NS_PER_US),
        0, /* the first tick */
        htobe64(NS_PER_S),
    };
    uint32_t features = htobe32(COMPRESSED_INTEGERS);
    sink_write(sink, "FLR\0\0\2\0\0", 8); /* version 2.0 */
    sink_write(sink, header, sizeof(header));
    sink_write(sink, &features, sizeof(features));
    sink_write(sink, writer->out.data, writer->out.size);
}

static bool write_jfr(const struct result *result, const struct query *query, struct sink *sink,
                      struct error *error)
{
    CLEANUP(excerpt_deinit) struct excerpt excerpt;
    if (!excerpt_init(&excerpt, result, query, error))
        return false;
    size_t metric_count = result_row_count(result, TABLE_METRICS);
    size_t stack_count = result_row_count(result, TABLE_STACKS);
    AUTO_FREE enum jfr_type_id *events = alloc_zeroed(metric_count, sizeof(*events));
    for (size_t id = 0; id < metric_count; id++)
        events[id] = event_for(result_string(result, result_metric(result, id)->name));
    AUTO_FREE uint64_t *written = alloc_zeroed(stack_count, sizeof(uint64_t));
    AUTO_FREE uint64_t *weights = alloc_zeroed(stack_count, sizeof(uint64_t));
    AUTO_FREE uint32_t *distinct = number_distinct_stacks(result);
    struct writer writer = {&excerpt, .event_of_metric = events, .distinct_stack = distinct,
                            .written_of_stack = written, .weight_of_stack = weights};
    jfr_pools_init(&writer.pools, &excerpt);

    bool is_read = choose_interval(&writer, error);
    if (writer.interval)
        put_settings(&writer);
    is_read = is_read && excerpt_scan(&excerpt, put_sample, &writer, error);
    if (is_read) {
        put_spans_and_labels(&writer);
        write_chunk(&writer, sink);
    }
    jfr_pools_deinit(&writer.pools);
    buffer_deinit(&writer.out);
    buffer_deinit(&writer.fields);
    return is_read;
}

const struct export_format export_jfr = {
    .name = "jfr",
    .help = "A flight recording, for IntelliJ IDEA, Mission Control and the JDK's jfr.",
    .is_binary = true,
    .write = write_jfr,
};
