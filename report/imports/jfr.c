/* JFR recordings: which events become samples, spans and facts. */
#include "common/clock.h"
#include "common/text.h"
#include "report/imports/formats.h"
#include "report/imports/jfr_chunk.h"
#include "report/imports/jfr_stacks.h"
#include "report/jfr_names.h"

#define EXECUTION_SAMPLE "jdk.ExecutionSample"
#define ALLOCATION_SAMPLE "jdk.ObjectAllocationSample"
#define METRIC_WALL_SAMPLES "wall-samples"
#define WAIT(kind) METRIC_WAIT_TIME, UNIT_NANOSECONDS, "duration", .wait = kind

/* The first that a recording has gives the default metric. */
static const struct rule {
    const char *event;
    const char *metric;
    const char *unit;
    const char *amount; /* the field with the weight; without one an event weighs 1 */
    const char *object;
    enum wait_kind wait;
    bool is_older_way; /* of counting what ALLOCATION_SAMPLE counts */
} rules[] = {
    {"jdk.CPUTimeSample", METRIC_CPU_TIME, UNIT_NANOSECONDS, .amount = "samplingPeriod"},
    {EXECUTION_SAMPLE, METRIC_SAMPLES, .unit = UNIT_EVENTS},
    {"profiler.WallClockSample", METRIC_WALL_SAMPLES, UNIT_EVENTS, .amount = "samples"},
    {ALLOCATION_SAMPLE, METRIC_ALLOCATED, UNIT_BYTES, "weight", .object = "objectClass"},
    {"jdk.ObjectAllocationInNewTLAB", METRIC_ALLOCATED, UNIT_BYTES, "tlabSize", "objectClass",
     .is_older_way = true},
    {"jdk.ObjectAllocationOutsideTLAB", METRIC_ALLOCATED, UNIT_BYTES, "allocationSize",
     "objectClass", .is_older_way = true},
    {"profiler.LiveObject", METRIC_LIVE, UNIT_BYTES, "allocationSize", .object = "objectClass"},
    {"profiler.Malloc", "malloc", UNIT_BYTES, .amount = "size"},
    {"jdk.FileRead", METRIC_READ, UNIT_BYTES, "bytesRead", .object = "path"},
    {"jdk.SocketRead", METRIC_READ, UNIT_BYTES, "bytesRead", .object = "address"},
    {"jdk.FileWrite", METRIC_WRITTEN, UNIT_BYTES, "bytesWritten", .object = "path"},
    {"jdk.SocketWrite", METRIC_WRITTEN, UNIT_BYTES, "bytesWritten", .object = "address"},
    {"jdk.JavaMonitorEnter", WAIT(WAIT_LOCK), .object = "monitorClass"},
    {"jdk.JavaMonitorWait", WAIT(WAIT_OTHER), .object = "monitorClass"},
    {"jdk.ThreadPark", WAIT(WAIT_OTHER), .object = "parkedClass"},
    {"jdk.ThreadSleep", WAIT(WAIT_SLEEP)},
    {"jdk.FileRead", WAIT(WAIT_IO), .object = "path"},
    {"jdk.FileWrite", WAIT(WAIT_IO), .object = "path"},
    {"jdk.SocketRead", WAIT(WAIT_IO), .object = "address"},
    {"jdk.SocketWrite", WAIT(WAIT_IO), .object = "address"},
    {"jdk.NativeMethodSample", "native-samples", .unit = UNIT_EVENTS},
};

static const struct {
    const char *event;
    enum span_kind kind;
} spans[] = {
    {"jdk.GCPhasePause", SPAN_GC_PAUSE}, {JFR_TASK_EVENT, SPAN_TASK}, {JFR_MARK_EVENT, SPAN_MARK}};

struct recording {
    struct import *import;
    uint64_t start_unix_ns;
    uint32_t process;
    /* async-profiler's settings, which say what its execution samples stand for. */
    struct buffer sampled_event;
    uint64_t interval;
    bool also_samples_wall;
    struct buffer key, text;

    /* Of the chunk at hand. */
    const struct jfr_chunk *chunk;
    struct jfr_stacks stacks;
    const struct jfr_type *type_of_rule[COUNT_OF(rules)];
};

static void recording_deinit(struct recording *recording)
{
    buffer_deinit(&recording->sampled_event);
    buffer_deinit(&recording->key);
    buffer_deinit(&recording->text);
}

static bool recognises(struct cursor bytes)
{
    return text_equals(cursor_string(&bytes), JFR_SIGNATURE);
}

static uint64_t clamped(double value)
{
    return value > 0 ? (uint64_t)MIN(value + 0.5, 0x1p63) : 0;
}

/* A span of time comes in nanoseconds. */
static uint64_t amount_of(struct jfr_value value)
{
    int64_t amount = MAX(jfr_number(value), 0);
    double scale = value.type ? value.field->ns_per_unit : 0;
    return scale > 0 && scale != 1 ? clamped((double)amount * scale) : (uint64_t)amount;
}

static uint64_t time_us_of(const struct recording *recording, struct jfr_value event)
{
    const struct jfr_header *header = &recording->chunk->header;
    int64_t ticks = (int64_t)(jfr_number(jfr_get(event, "startTime")) - header->start_ticks);
    return clamped((double)ticks * header->ns_per_tick +
                   (double)(header->start_unix_ns - recording->start_unix_ns)) /
           NS_PER_US;
}

/* Returns whether it is the one that names the sampled event. */
static bool read_setting(struct recording *recording, struct jfr_value event)
{
    const char *name = jfr_text(jfr_get(event, "name"), &recording->key);
    struct jfr_value value = jfr_get(event, "value");
    if (text_equals(name, "event"))
        jfr_text(value, &recording->sampled_event);
    else if (text_equals(name, "interval"))
        recording->interval = strtoull(jfr_text(value, &recording->text), NULL, 10);
    else if (text_equals(name, "wall"))
        recording->also_samples_wall = true;
    return text_equals(name, "event");
}

static void read_jvm(struct recording *recording, struct jfr_value event)
{
    struct import *import = recording->import;
    const char *arguments = jfr_text(jfr_get(event, "javaArguments"), &recording->text);
    AUTO_FREE char *name = string_format("java%s%.*s", arguments[0] ? " " : "",
                                         (int)strcspn(arguments, " "), arguments);
    struct process_row process = {.pid = jfr_number(jfr_get(event, "pid"))};
    recording->process = import_process(import, process, name);
}

/* What the samples need to be known first. */
static void survey_chunk(struct recording *recording)
{
    memset(recording->type_of_rule, 0, sizeof(recording->type_of_rule));
    struct map seen = {0};
    bool has_settings = false, has_jvm = false;
    struct jfr_value event;
    for (size_t offset = 0; jfr_chunk_next_event(recording->chunk, &offset, &event);) {
        if (text_equals(event.type->name, "jdk.ActiveSetting"))
            has_settings |= read_setting(recording, event);
        if (map_put(&seen, (uintptr_t)event.type, (void *)event.type))
            continue;
        if (text_equals(event.type->name, "jdk.JVMInformation")) {
            read_jvm(recording, event);
            has_jvm = true;
        }
        for (size_t i = 0; i < COUNT_OF(rules); i++)
            if (text_equals(event.type->name, rules[i].event))
                recording->type_of_rule[i] = event.type;
    }
    map_deinit(&seen);
    /* Settings hold for later chunks too, but not for a recording of the JDK's that was appended.
     */
    if (has_jvm && !has_settings) {
        recording->sampled_event.size = 0;
        recording->also_samples_wall = false;
    }
    if (!recording->process)
        recording->process = import_process(recording->import, (struct process_row){0}, NULL);
}

struct weighing {
    uint32_t metric;
    uint64_t weight; /* of an event without an amount */
};

/* The JDK's own sampler skips threads, so its period does not make its samples a time. */
static struct weighing weigh(struct recording *recording, const struct rule *rule)
{
    struct import *import = recording->import;
    const char *event = buffer_text(&recording->sampled_event);
    if (text_equals(rule->event, EXECUTION_SAMPLE) && text_equals(event, "wall"))
        return (struct weighing){import_metric(import, METRIC_WALL_SAMPLES, UNIT_EVENTS), 1};
    if (!text_equals(rule->event, EXECUTION_SAMPLE) || !event[0] || !recording->interval)
        return (struct weighing){import_metric(import, rule->metric, rule->unit), 1};
    bool is_cpu = text_equals(event, "cpu") || text_equals(event, "cpu-clock") ||
                  text_equals(event, "itimer") || text_equals(event, "ctimer");
    return (struct weighing){import_metric(import, is_cpu ? METRIC_CPU_TIME : event,
                                           is_cpu ? UNIT_NANOSECONDS : UNIT_EVENTS),
                             recording->interval};
}

static bool add_sample(struct recording *recording, struct jfr_value event, const struct rule *rule,
                       struct weighing weighing, struct error *error)
{
    struct jfr_stacks *stacks = &recording->stacks;
    if (recording->also_samples_wall && text_equals(rule->event, EXECUTION_SAMPLE) &&
        !text_equals(jfr_text(jfr_get(event, "state"), &recording->text), "STATE_DEFAULT"))
        weighing = (struct weighing){
            import_metric(recording->import, METRIC_WALL_SAMPLES, UNIT_EVENTS), 1};
    struct jfr_value thread = jfr_get(event, "sampledThread");
    struct jfr_value owner = jfr_get(event, "previousOwner");
    struct sample_row sample = {
        .time_us = time_us_of(recording, event),
        .weight = rule->amount ? amount_of(jfr_get(event, rule->amount)) : weighing.weight,
        .metric = weighing.metric,
        .wait = rule->wait,
        .count = MIN(amount_of(jfr_get(event, "samples")), UINT32_MAX),
    };
    sample.duration_us = rule->wait ? sample.weight / NS_PER_US : 0;
    sample.thread = jfr_thread(stacks, thread.type ? thread : jfr_get(event, "eventThread"));
    sample.peer = owner.type ? jfr_thread(stacks, owner) : 0;
    sample.object = rule->object ? jfr_object_name(stacks, jfr_get(event, rule->object)) : 0;
    return import_sample(recording->import, sample, jfr_stack(stacks, jfr_get(event, "stackTrace")),
                         error);
}

static void add_other_event(struct recording *recording, struct jfr_value event)
{
    if (text_equals(event.type->name, JFR_LABEL_EVENT))
        import_label(recording->import, jfr_text(jfr_get(event, "key"), &recording->key),
                     jfr_text(jfr_get(event, "value"), &recording->text));
    for (size_t i = 0; i < COUNT_OF(spans); i++) {
        if (!text_equals(event.type->name, spans[i].event))
            continue;
        struct jfr_value thread = jfr_get(event, "eventThread");
        struct span_row span = {
            .time_us = time_us_of(recording, event),
            .duration_us = amount_of(jfr_get(event, "duration")) / NS_PER_US,
            .kind = spans[i].kind,
            .name = jfr_object_name(&recording->stacks, jfr_get(event, "name")),
            .process = recording->process,
        };
        if (thread.type && span.kind != SPAN_GC_PAUSE)
            span.thread = jfr_thread(&recording->stacks, thread);
        import_row(recording->import, TABLE_SPANS, &span);
    }
}

static bool read_events(struct recording *recording, struct error *error)
{
    struct weighing weighings[COUNT_OF(rules)] = {0};
    bool has_allocation_samples = false;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (rules[i].is_older_way && has_allocation_samples)
            recording->type_of_rule[i] = NULL;
        if (!recording->type_of_rule[i])
            continue;
        has_allocation_samples |= text_equals(rules[i].event, ALLOCATION_SAMPLE);
        weighings[i] = weigh(recording, &rules[i]);
    }
    struct jfr_value event;
    for (size_t offset = 0; jfr_chunk_next_event(recording->chunk, &offset, &event);) {
        add_other_event(recording, event);
        if (!import_check(recording->import, error))
            return false;
        for (size_t i = 0; i < COUNT_OF(rules); i++)
            if (event.type == recording->type_of_rule[i] &&
                !add_sample(recording, event, &rules[i], weighings[i], error))
                return false;
    }
    return true;
}

static bool read_chunk(struct recording *recording, const struct jfr_header *header,
                       struct error *error)
{
    struct import *import = recording->import;
    CLEANUP(jfr_chunk_deinit) struct jfr_chunk chunk;
    if (!jfr_chunk_init(&chunk, header, &import->budget, error))
        return false;
    recording->chunk = &chunk;
    survey_chunk(recording);
    recording->stacks = (struct jfr_stacks){.import = import, .process = recording->process};
    bool is_read = read_events(recording, error);
    jfr_stacks_deinit(&recording->stacks);
    recording->chunk = NULL;
    uint64_t end_ns = header->start_unix_ns - recording->start_unix_ns + header->duration_ns;
    import->end_us = MAX(import->end_us, end_ns / NS_PER_US);
    return is_read;
}

static bool read_jfr(struct cursor file, struct import *import, struct error *error)
{
    CLEANUP(recording_deinit)
    struct recording recording = {.import = import, .start_unix_ns = UINT64_MAX};
    struct jfr_header header;
    size_t chunk_count = 0;
    struct cursor in = file;
    do {
        if (!jfr_header_read(&header, &in, error))
            return false;
        recording.start_unix_ns = MIN(recording.start_unix_ns, header.start_unix_ns);
        chunk_count++;
    } while (cursor_left(&in) && (!header.is_unfinished || recognises(in)));
    if (header.is_unfinished)
        import_warn(import, "the recording was not finished, so its last moments are missing");

    if (!import_begin(import, recording.start_unix_ns, error))
        return false;
    while (chunk_count--)
        if (!jfr_header_read(&header, &file, error) || !read_chunk(&recording, &header, error))
            return false;
    return true;
}

const struct import_format import_jfr = {"JFR", recognises, read_jfr};
