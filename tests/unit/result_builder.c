#include "tests/unit/result_builder.h"

#include "common/text.h"
#include "report/exports/export.h"
#include "result/directory.h"
#include "result/vocabulary.h"
#include "tests/unit/unit.h"

#define ANCHOR_UNIX_NS (1700000000 * NS_PER_S)

static void expect(bool succeeded, const struct error *error)
{
    if (!succeeded)
        fail_msg("%s", error->message);
}

void builder_next_part(struct result_builder *builder)
{
    struct error error = {0};
    result_writer_destroyp(&builder->writer);
    builder->writer = result_writer_create(builder->dir, ANCHOR_UNIX_NS, &error);
    expect(builder->writer, &error);
}

struct result_builder builder_start(const char *dir)
{
    char temporary[] = "/tmp/prof-test-XXXXXX";
    struct error error = {0};
    struct result_name name = {.pattern = dir ? dir : mkdtemp(temporary), .analysis = "hs"};
    struct result_builder builder = {.dir = result_directory_create(&name, &error),
                                     .output.fd = SINK_MEMORY};
    expect(builder.dir, &error);
    builder_next_part(&builder);
    return builder;
}

void builder_deinit(struct result_builder *builder)
{
    result_closep(&builder->result);
    result_writer_destroy(builder->writer);
    result_directory_remove(builder->dir);
    free(builder->dir);
    sink_deinit(&builder->output);
}

static uint32_t string(struct result_builder *builder, const char *text)
{
    return result_writer_string(builder->writer, text);
}

uint32_t builder_process(struct result_builder *builder, uint32_t pid, const char *name)
{
    struct process_row row = {.pid = pid};
    builder->process = result_writer_add(builder->writer, TABLE_PROCESSES, &row);
    result_writer_fact(builder->writer, builder->process, FACT_NAME, name);
    return builder->process;
}

uint32_t builder_thread(struct result_builder *builder, uint32_t tid, const char *name,
                        enum thread_kind kind)
{
    struct thread_row row = {.process = builder->process, .tid = tid};
    builder->thread = result_writer_add(builder->writer, TABLE_THREADS, &row);
    struct thread_name_row name_row = {builder->thread, string(builder, name), kind};
    result_writer_add(builder->writer, TABLE_THREAD_NAMES, &name_row);
    return builder->thread;
}

static uint32_t add_module(struct result_builder *builder, const struct code *code)
{
    const char *path = code->module;
    if (code->tier)
        path = code->tier == TIER_INTERPRETED ? MODULE_INTERPRETED_JAVA : MODULE_COMPILED_JAVA;
    if (!path)
        return 0;
    struct module_row row = {.name = string(builder, path_base_name(path)),
                             .path = *path == '/' ? string(builder, path) : 0};
    return result_writer_add(builder->writer, TABLE_MODULES, &row);
}

uint32_t builder_frame(struct result_builder *builder, struct code code)
{
    uint32_t module = add_module(builder, &code);
    struct function_row function = {
        .kind = code.tier ? KIND_JAVA : code.kind,
        .name = string(builder, code.name),
        .full_name = string(builder, code.full_name),
        .file = string(builder, code.file),
        .module = code.tier ? 0 : module,
        .start_address = code.start_address,
    };
    struct frame_row frame = {
        .function = result_writer_add(builder->writer, TABLE_FUNCTIONS, &function),
        .module = module,
        .file = string(builder, code.line_file),
        .line = code.line,
        .tier = code.tier,
        .address = code.address,
        .inlined = code.is_inlined,
    };
    return result_writer_add(builder->writer, TABLE_FRAMES, &frame);
}

void builder_sample(struct result_builder *builder, uint64_t weight_ns, const uint32_t *frames,
                    size_t count)
{
    struct metric_row metric = {
        string(builder, builder->metric ? builder->metric : METRIC_CPU_TIME),
        string(builder, builder->unit ? builder->unit : UNIT_NANOSECONDS)};
    struct sample_row sample = builder->like;
    sample.weight = weight_ns;
    sample.metric = result_writer_add(builder->writer, TABLE_METRICS, &metric);
    sample.thread = builder->thread;
    sample.flags = builder->flags;
    sample.task = string(builder, builder->task);
    for (size_t i = 0; i < count; i++) {
        struct stack_row stack = {sample.stack, frames[i]};
        sample.stack = result_writer_add(builder->writer, TABLE_STACKS, &stack);
    }
    result_writer_add(builder->writer, TABLE_SAMPLES, &sample);
}

void builder_count(struct result_builder *builder, const char *key, uint64_t amount)
{
    struct count_row row = {.amount = amount, .key = string(builder, key)};
    result_writer_add(builder->writer, TABLE_COUNTS, &row);
}

void builder_finish(struct result_builder *builder, uint64_t elapsed_us)
{
    struct error error = {0};
    expect(result_writer_close(builder->writer, elapsed_us, &error), &error);
    builder->result = result_open(builder->dir, &error);
    expect(builder->result, &error);
}

struct query query_of(const char *options)
{
    struct query query = DEFAULT_QUERY;
    struct error error = {0};
    AUTO_FREE char *copy = *options ? string_copy(options) : NULL;
    for (char *rest = copy, *value; (value = strsep(&rest, "|"));) {
        const char *name = strsep(&value, " ");
        expect(query_set(&query, name, value, &error), &error);
    }
    return query;
}

const char *builder_print(struct result_builder *builder, const struct report_type *type,
                          struct query query, const struct format *format,
                          struct format_options options)
{
    struct error error = {0};
    CLEANUP(report_destroyp)
    struct report *report = report_create(type, builder->result, &query, &error);
    expect(report, &error);
    builder->output.pending.size = 0;
    format->print(report, &options, &builder->output);
    assert_true(sink_flush(&builder->output));
    return buffer_text(&builder->output.pending);
}

const char *builder_collapse(struct result_builder *builder, struct query query)
{
    struct error error = {0};
    builder->output.pending.size = 0;
    expect(export_collapsed.write(builder->result, &query, &builder->output, &error), &error);
    return buffer_text(&builder->output.pending);
}

struct cell cell_at(const struct table *table, size_t row, const char *column_id)
{
    assert_true(row < table->rows.count);
    for (size_t i = 0; i < table->columns.count; i++)
        if (text_equals(table->columns.items[i].id, column_id))
            return table_cells(table, row)[i];
    fail_msg("%s has no column %s", table->id, column_id);
    return EMPTY_CELL;
}
