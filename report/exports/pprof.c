/* pprof's profile.proto, gzipped. A sample is the sum over one stack, thread, task and object. */
#include "common/clock.h"
#include "common/text.h"
#include "report/exports/excerpt.h"
#include "report/exports/export.h"
#include "report/exports/protobuf.h"
#include "report/pprof_fields.h"
#include "result/vocabulary.h"

struct sum {
    uint32_t stack, thread, task, object;
    uint64_t weight;
    uint64_t count;
};

/* A frame, and the location of the frames that it is inlined in. */
struct location {
    uint32_t frame;
    uint32_t outer;
    uint32_t is_written;
};

/* A stack, as its innermost location and the stack that calls that. */
struct split_stack {
    uint32_t location;
    uint32_t caller;
};

struct function_key {
    uint32_t function;
    uint32_t file;
};

struct writer {
    struct excerpt *excerpt;
    struct row_table sums, locations, functions, mappings;
    bool all_have_counts;
    struct split_stack *stacks;
    struct string_table strings;
    struct buffer out;
};

static void put_string(struct writer *writer, struct buffer *out, unsigned field, const char *text)
{
    protobuf_number(out, field, string_table_intern(&writer->strings, text));
}

static void put_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
    struct buffer type = {0};
    put_string(writer, &type, PPROF_TYPE_NAME, name);
    put_string(writer, &type, PPROF_TYPE_UNIT, unit);
    protobuf_message(&writer->out, field, &type);
}

/* Every name is there, which the flags say, so that pprof does not look for the file. */
static uint32_t add_mapping(struct writer *writer, uint32_t module_id)
{
    const struct result *result = writer->excerpt->result;
    size_t known = writer->mappings.count;
    uint32_t id = row_table_intern(&writer->mappings, &module_id);
    if (id < known)
        return id;
    const struct module_row *module = result_module(result, module_id);
    struct buffer mapping = {0};
    protobuf_number(&mapping, PPROF_ID, id);
    put_string(writer, &mapping, PPROF_MAPPING_FILE,
               result_string(result, module->path ?: module->name));
    put_string(writer, &mapping, PPROF_MAPPING_BUILD_ID, result_string(result, module->build_id));
    for (unsigned flag = PPROF_MAPPING_HAS_FUNCTIONS; flag <= PPROF_MAPPING_HAS_INLINED; flag++)
        protobuf_number(&mapping, flag, true);
    protobuf_message(&writer->out, PPROF_MAPPING, &mapping);
    return id;
}

static uint32_t add_function(struct writer *writer, uint32_t frame)
{
    const struct result *result = writer->excerpt->result;
    struct function_key key = {result_frame(result, frame)->function + 1,
                               frame_line_file(result, frame)};
    size_t known = writer->functions.count;
    uint32_t id = row_table_intern(&writer->functions, &key);
    if (id < known)
        return id;
    struct buffer function = {0};
    protobuf_number(&function, PPROF_ID, id);
    const char *name = frame_function_name(result, frame);
    const char *full_name = result_string(result, frame_function(result, frame)->full_name);
    put_string(writer, &function, PPROF_FUNCTION_NAME, name);
    /* pprof takes a name that equals the system's for a raw one, and cuts out its () and <>. */
    if (!text_equals(full_name, name))
        put_string(writer, &function, PPROF_FUNCTION_SYSTEM_NAME, full_name);
    put_string(writer, &function, PPROF_FUNCTION_FILE, result_string(result, key.file));
    protobuf_message(&writer->out, PPROF_FUNCTION, &function);
    return id;
}

static void add_location(struct writer *writer, uint32_t id)
{
    const struct result *result = writer->excerpt->result;
    struct location *location = row_table_at(&writer->locations, id);
    if (location->is_written)
        return;
    location->is_written = true;
    const struct frame_row *frame = result_frame(result, location->frame);
    struct buffer message = {0}, line = {0};
    protobuf_number(&message, PPROF_ID, id);
    protobuf_number(&message, PPROF_LOCATION_MAPPING, add_mapping(writer, frame->module));
    protobuf_number(&message, PPROF_LOCATION_ADDRESS, frame->address);
    for (; id; id = location->outer) {
        location = row_table_at(&writer->locations, id);
        protobuf_number(&line, PPROF_LINE_FUNCTION, add_function(writer, location->frame));
        protobuf_number(&line, PPROF_LINE_NUMBER, result_frame(result, location->frame)->line);
        protobuf_message(&message, PPROF_LOCATION_LINE, &line);
    }
    protobuf_message(&writer->out, PPROF_LOCATION, &message);
}

static void split_stacks(struct writer *writer)
{
    const struct result *result = writer->excerpt->result;
    size_t count = result_row_count(result, TABLE_STACKS);
    writer->stacks = alloc_zeroed(count, sizeof(*writer->stacks));
    for (uint32_t id = 1; id < count; id++) {
        const struct stack_row *stack = result_stack(result, id);
        const struct frame_row *frame = result_frame(result, stack->frame);
        const struct frame_row *above =
            result_frame(result, result_stack(result, stack->caller)->frame);
        struct split_stack outer = {.caller = stack->caller};
        if (frame->inlined && frame->module == above->module)
            outer = writer->stacks[stack->caller];
        struct location location = {stack->frame, outer.location, false};
        writer->stacks[id] =
            (struct split_stack){row_table_intern(&writer->locations, &location), outer.caller};
    }
}

static void put_label(struct writer *writer, struct buffer *sample, const char *key,
                      const char *text, uint64_t number)
{
    if (!text[0] && !number)
        return;
    struct buffer label = {0};
    put_string(writer, &label, PPROF_LABEL_KEY, key);
    put_string(writer, &label, PPROF_LABEL_TEXT, text);
    protobuf_number(&label, PPROF_LABEL_NUMBER, number);
    protobuf_message(sample, PPROF_SAMPLE_LABEL, &label);
}

static void put_sample(struct writer *writer, const struct sum *sum, bool with_count)
{
    const struct result *result = writer->excerpt->result;
    struct buffer sample = {0}, list = {0};
    for (uint32_t stack = sum->stack; stack; stack = writer->stacks[stack].caller) {
        if (!writer->stacks[stack].location)
            continue;
        add_location(writer, writer->stacks[stack].location);
        buffer_append_varint(&list, writer->stacks[stack].location);
    }
    protobuf_message(&sample, PPROF_SAMPLE_LOCATION, &list);
    if (with_count)
        buffer_append_varint(&list, sum->count);
    buffer_append_varint(&list, sum->weight);
    protobuf_message(&sample, PPROF_SAMPLE_VALUE, &list);

    const struct thread_row *thread = result_thread(result, sum->thread);
    put_label(writer, &sample, "thread", excerpt_thread_name(writer->excerpt, sum->thread), 0);
    put_label(writer, &sample, "tid", "", thread->tid);
    put_label(writer, &sample, "process", process_name(result, thread->process), 0);
    put_label(writer, &sample, "pid", "", result_process(result, thread->process)->pid);
    put_label(writer, &sample, "task", result_string(result, sum->task), 0);
    put_label(writer, &sample, "object", result_string(result, sum->object), 0);
    protobuf_message(&writer->out, PPROF_SAMPLE, &sample);
}

static void add_to_sum(void *context, const struct sample_row *sample)
{
    struct writer *writer = context;
    struct sum key = {sample->stack, sample->thread, sample->task, .object = sample->object};
    uint32_t id = row_table_intern(&writer->sums, &key);
    struct sum *sum = row_table_at(&writer->sums, id);
    sum->weight += sample->weight;
    sum->count += MAX(sample->count, 1U);
    writer->all_have_counts &= sample->count > 0;
}

/* Returns whether a count comes before each weight. */
static bool put_types(struct writer *writer)
{
    const struct metric *metric = &writer->excerpt->selection.metric;
    const char *name = text_equals(metric->name, METRIC_WALL_TIME) ? "wall" : metric->name;
    const char *count_name = "samples";
    for (size_t i = 0; i < COUNT_OF(pprof_metrics); i++) {
        if (text_equals(metric->name, pprof_metrics[i].metric)) {
            name = pprof_metrics[i].type;
            count_name = writer->all_have_counts ? pprof_metrics[i].count_type : count_name;
        }
    }
    const char *unit = metric->type == CELL_SECONDS ? "nanoseconds"
                       : metric->type == CELL_BYTES ? "bytes"
                                                    : "count";
    bool with_count = !text_equals(name, count_name);
    if (with_count)
        put_type(writer, PPROF_SAMPLE_TYPE, count_name, "count");
    put_type(writer, PPROF_SAMPLE_TYPE, name, unit);
    put_type(writer, PPROF_PERIOD_TYPE, name, unit);
    const char *period = result_fact(writer->excerpt->result, 0, FACT_SAMPLING_INTERVAL);
    if (period && text_equals(metric->name, METRIC_CPU_TIME))
        protobuf_number(&writer->out, PPROF_PERIOD, strtoull(period, NULL, 10));
    return with_count;
}

static void put_profile(struct writer *writer)
{
    const struct excerpt *excerpt = writer->excerpt;
    const struct query *query = excerpt->selection.query;
    bool with_count = put_types(writer);
    split_stacks(writer);
    for (size_t id = 0; id < writer->sums.count; id++) {
        const struct sum *sum = row_table_at(&writer->sums, id);
        if (sum->weight)
            put_sample(writer, sum, with_count);
    }
    uint64_t end_us = MIN(excerpt->end_us, query->until_us ?: UINT64_MAX);
    uint64_t start_us = MIN(query->from_us, end_us);
    protobuf_number(&writer->out, PPROF_TIME_NS,
                    excerpt->result->anchor_unix_ns + start_us * NS_PER_US);
    protobuf_number(&writer->out, PPROF_DURATION_NS, (end_us - start_us) * NS_PER_US);
    array_for_each(label, &excerpt->labels) {
        AUTO_FREE char *comment =
            string_format(FACT_LABEL_PREFIX "%s=%s", label->key, label->value);
        put_string(writer, &writer->out, PPROF_COMMENT, comment);
    }
    array_for_each(string, &writer->strings.strings)
        protobuf_bytes(&writer->out, PPROF_STRING, *string, strlen(*string));
}

static bool write_pprof(const struct result *result, const struct query *query, struct sink *sink,
                        struct error *error)
{
    CLEANUP(excerpt_deinit) struct excerpt excerpt;
    if (!excerpt_init(&excerpt, result, query, error))
        return false;
    struct writer writer = {.excerpt = &excerpt, .all_have_counts = true};
    row_table_init(&writer.sums, sizeof(struct sum), offsetof(struct sum, weight));
    row_table_init(&writer.locations, sizeof(struct location),
                   offsetof(struct location, is_written));
    row_table_init(&writer.functions, sizeof(struct function_key), sizeof(struct function_key));
    row_table_init(&writer.mappings, sizeof(uint32_t), sizeof(uint32_t));
    string_table_init(&writer.strings);
    bool is_read = excerpt_scan(&excerpt, add_to_sum, &writer, error);
    if (is_read) {
        put_profile(&writer);
        protobuf_write_gzipped(sink, &writer.out);
    }
    row_table_deinit(&writer.sums);
    row_table_deinit(&writer.locations);
    row_table_deinit(&writer.functions);
    row_table_deinit(&writer.mappings);
    string_table_deinit(&writer.strings);
    buffer_deinit(&writer.out);
    free(writer.stacks);
    return is_read;
}

const struct export_format export_pprof = {
    .name = "pprof",
    .help = "For `go tool pprof`, Pyroscope and Parca, with threads and tasks as labels.",
    .is_binary = true,
    .write = write_pprof,
};
