/* pprof's profile.proto: every sample type becomes a metric, and some labels threads and tasks. */
#include "common/clock.h"
#include "common/intern.h"
#include "common/text.h"
#include "report/imports/formats.h"
#include "report/imports/pprof_tables.h"
#include "result/vocabulary.h"

enum {
    MAX_SAMPLE_TYPES = 64,
    JUDGED_FIELDS = 4,
    JUDGED_BYTES = 256,
};

struct sample_type {
    const char *name;
    const char *unit;
    uint32_t metric; /* 0 if it only counts the samples of the others */
    uint64_t scale;
    bool is_wait;
    const struct sample_type *count;
    uint64_t value; /* in the sample at hand */
};

struct reader {
    struct pprof_tables tables;
    struct sample_type types[MAX_SAMPLE_TYPES];
    size_t type_count;
    ARRAY(uint64_t) locations;
    struct string_table origins;
    ARRAY(uint32_t) thread_of_origin;
};

static void reader_deinit(struct reader *reader)
{
    pprof_tables_deinit(&reader->tables);
    array_deinit(&reader->locations);
    string_table_deinit(&reader->origins);
    array_deinit(&reader->thread_of_origin);
}

/* The format has no signature. It is not text, and starts with fields that a profile has. */
static bool recognises(struct cursor bytes)
{
    bool is_text = true;
    for (size_t i = 0; i < MIN(bytes.size, (size_t)JUDGED_BYTES); i++)
        is_text &= bytes.data[i] >= ' ' || (bytes.data[i] >= '\t' && bytes.data[i] <= '\r');
    size_t count = 0;
    for (struct protobuf_field field; count < JUDGED_FIELDS && protobuf_next(&bytes, &field);
         count++) {
        bool is_message = field.number <= PPROF_STRING || field.number == PPROF_PERIOD_TYPE;
        if (field.number == 0 || field.number >= PPROF_FIELD_COUNT ||
            (field.number != PPROF_COMMENT &&
             field.type != (is_message ? WIRE_BYTES : WIRE_VARINT)))
            return false;
    }
    return !is_text && count >= 2;
}

static const struct sample_type *find_type(const struct reader *reader, const char *name)
{
    for (size_t i = 0; i < reader->type_count; i++)
        if (text_equals(reader->types[i].name, name))
            return &reader->types[i];
    return NULL;
}

static void add_metric(struct reader *reader, struct sample_type *type)
{
    static const struct {
        const char *theirs;
        const char *ours;
        uint64_t scale;
    } units[] = {
        {"nanoseconds", UNIT_NANOSECONDS, 1},
        {"microseconds", UNIT_NANOSECONDS, NS_PER_US},
        {"milliseconds", UNIT_NANOSECONDS, NS_PER_MS},
        {"seconds", UNIT_NANOSECONDS, NS_PER_S},
        {"bytes", UNIT_BYTES, 1},
    };
    const char *name = type->name[0] ? type->name : METRIC_SAMPLES, *unit = UNIT_EVENTS;
    type->scale = 1;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_equals(type->unit, units[i].theirs))
            unit = units[i].ours, type->scale = units[i].scale;
    type->count = find_type(reader, METRIC_SAMPLES);
    if (type->count == type && reader->type_count > 1 && text_equals(unit, UNIT_EVENTS))
        return;
    for (size_t i = 0; i < COUNT_OF(pprof_metrics); i++) {
        if (text_equals(type->name, pprof_metrics[i].type) &&
            text_equals(unit, pprof_metrics[i].unit)) {
            name = pprof_metrics[i].metric;
            type->count = find_type(reader, pprof_metrics[i].count_type);
        }
    }
    type->is_wait = text_equals(name, METRIC_WAIT_TIME);
    type->metric = import_metric(reader->tables.import, name, unit);
}

static bool read_types(struct reader *reader, struct cursor profile, struct error *error)
{
    struct pprof_tables *tables = &reader->tables;
    const char *default_name = pprof_string(tables, profile, PPROF_DEFAULT_SAMPLE_TYPE);
    for (struct protobuf_field field; protobuf_next(&profile, &field);) {
        if (field.number != PPROF_SAMPLE_TYPE)
            continue;
        if (reader->type_count == MAX_SAMPLE_TYPES)
            return error_set(error, "it has more than %d sample types", MAX_SAMPLE_TYPES);
        reader->types[reader->type_count++] =
            (struct sample_type){.name = pprof_string(tables, field.bytes, PPROF_TYPE_NAME),
                                 .unit = pprof_string(tables, field.bytes, PPROF_TYPE_UNIT)};
    }
    /* Unless the profile names one, the last is the default. */
    const struct sample_type *named = find_type(reader, default_name);
    if (named)
        add_metric(reader, &reader->types[named - reader->types]);
    for (size_t i = reader->type_count; i-- > 0;)
        add_metric(reader, &reader->types[i]);
    return true;
}

struct labels {
    const char *thread, *process, *task, *object;
    uint32_t tid, pid;
};

static void read_label(struct pprof_tables *tables, struct cursor label, struct labels *labels)
{
    const char *key = pprof_string(tables, label, PPROF_LABEL_KEY);
    const char *text = pprof_string(tables, label, PPROF_LABEL_TEXT);
    if (text_equals(key, "thread"))
        labels->thread = text;
    else if (text_equals(key, "process"))
        labels->process = text;
    else if (text_equals(key, "task"))
        labels->task = text;
    else if (text_equals(key, "object"))
        labels->object = text;
    else if (text_equals(key, "tid"))
        labels->tid = protobuf_value(label, PPROF_LABEL_NUMBER);
    else if (text_equals(key, "pid"))
        labels->pid = protobuf_value(label, PPROF_LABEL_NUMBER);
}

static uint32_t thread_of(struct reader *reader, const struct labels *labels)
{
    struct import *import = reader->tables.import;
    AUTO_FREE char *key =
        string_format("%u %u %s\n%s", labels->pid, labels->tid, labels->process, labels->thread);
    uint32_t origin = string_table_intern(&reader->origins, key);
    import_spend(&import->budget, STEPS_PER_ROW + strlen(key));
    if (origin == reader->thread_of_origin.count) {
        import_keep(&import->budget, strlen(key) + BYTES_PER_ENTRY);
        /* Without numbers, only a start of their own keeps two names apart. */
        struct process_row process = {.pid = labels->pid};
        if (!labels->pid)
            process.start_us = import_string(import, labels->process);
        struct thread_row thread = {labels->tid ? 0 : origin,
                                    import_process(import, process, labels->process), labels->tid};
        array_push(&reader->thread_of_origin, import_thread(import, thread, labels->thread, false));
    }
    return reader->thread_of_origin.items[origin];
}

static bool read_sample(struct reader *reader, struct cursor message, struct error *error)
{
    struct pprof_tables *tables = &reader->tables;
    struct labels labels = {.thread = "", .process = ""};
    size_t value_count = 0;
    reader->locations.count = 0;
    for (struct protobuf_field field; protobuf_next(&message, &field);) {
        while (field.number == PPROF_SAMPLE_LOCATION && cursor_left(&field.bytes) &&
               reader->locations.count <= MAX_IMPORTED_DEPTH)
            array_push(&reader->locations, cursor_varint(&field.bytes));
        while (field.number == PPROF_SAMPLE_VALUE && cursor_left(&field.bytes))
            reader->types[value_count++ % MAX_SAMPLE_TYPES].value = cursor_varint(&field.bytes);
        if (field.number == PPROF_SAMPLE_LABEL)
            read_label(tables, field.bytes, &labels);
        message.failed |= field.bytes.failed;
    }
    struct imported_stack stack = {0};
    for (size_t i = reader->locations.count; i-- > 0 && !tables->is_damaged;)
        pprof_push_location(tables, &stack, reader->locations.items[i]);
    if (message.failed || tables->is_damaged || value_count != reader->type_count)
        return error_set(error, "it is a pprof profile, but cut short or damaged: a sample is "
                                "malformed, or refers to what is not there");

    struct sample_row sample = {.thread = thread_of(reader, &labels)};
    sample.task = import_string(tables->import, labels.task);
    sample.object = import_string(tables->import, labels.object);
    for (const struct sample_type *type = reader->types; type < reader->types + value_count;
         type++) {
        if ((int64_t)type->value < 0) {
            error_set(error, "it has negative values, as the difference of two profiles does");
            return error_hint(error, "import the two, and compare them with -r A -r B");
        }
        sample.metric = type->metric;
        sample.wait = type->is_wait ? WAIT_OTHER : WAIT_NONE;
        sample.count = type->count ? MIN(type->count->value, UINT32_MAX) : 0;
        if (__builtin_mul_overflow(type->value, type->scale, &sample.weight))
            sample.weight = UINT64_MAX;
        if (sample.metric && !import_sample(tables->import, sample, stack, error))
            return false;
    }
    return true;
}

/* `-export pprof` writes a comment `label.KEY=VALUE` for each label. */
static void read_comments(struct pprof_tables *tables, struct cursor indexes)
{
    while (cursor_left(&indexes)) {
        const char *comment = pprof_string_at(tables, cursor_varint(&indexes));
        if (!import_spend(&tables->import->budget, STEPS_PER_ROW + strlen(comment)))
            return;
        const char *value = strchr(comment, '=');
        if (!value || !text_starts_with(comment, FACT_LABEL_PREFIX))
            continue;
        AUTO_FREE char *key = string_format("%.*s", (int)(value - comment), comment);
        import_label(tables->import, key + strlen(FACT_LABEL_PREFIX), value + 1);
    }
}

static bool read_pprof(struct cursor profile, struct import *import, struct error *error)
{
    CLEANUP(reader_deinit) struct reader reader = {0};
    string_table_init(&reader.origins);
    array_push(&reader.thread_of_origin, 0);
    if (!pprof_tables_init(&reader.tables, profile, import, error) ||
        !import_begin(import, protobuf_value(profile, PPROF_TIME_NS), error) ||
        !read_types(&reader, profile, error))
        return false;
    import->end_us = protobuf_value(profile, PPROF_DURATION_NS) / NS_PER_US;
    for (struct protobuf_field field; protobuf_next(&profile, &field);) {
        if (field.number == PPROF_SAMPLE && !read_sample(&reader, field.bytes, error))
            return false;
        if (field.number == PPROF_COMMENT)
            read_comments(&reader.tables, field.bytes);
    }
    if (reader.tables.unnamed_locations)
        import_warn(import,
                    "%zu addresses have no name in the profile; `pprof -proto PROGRAM FILE` adds "
                    "them",
                    reader.tables.unnamed_locations);
    return true;
}

const struct import_format import_pprof = {"pprof", recognises, read_pprof};
