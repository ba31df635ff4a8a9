#include "result/import.h"

#include <stdarg.h>

#include "common/text.h"
#include "result/jvm_threads.h"
#include "result/schema.h"
#include "result/vocabulary.h"

enum {
    MAX_LABELS = 1000,
    MAX_ROWS = MAX_ROWS_PER_TABLE / 2,
};

#define MAX_TOTAL_WEIGHT (UINT64_C(1) << 62)
#define MAX_TIME_US (UINT64_C(1) << 50)

bool import_run(struct import *import, const struct import_format *format, struct cursor bytes,
                struct error *error)
{
    import_budget_init(&import->budget, import->request.stored_size ?: bytes.size);
    import_budget_set_unpacked_size(&import->budget, bytes.size);
    bool is_read = format->read(bytes, import, error) && import_check(import, error);
    /* To a reader that was stopped, the file may have seemed damaged. */
    if (!import_budget_check(&import->budget, error) || !is_read)
        return false;
    if (import->has_cut_names)
        import_warn(import, "names are cut to %d bytes", MAX_STRING_SIZE);
    if (!import->row_count) {
        error_set(error, "it holds no samples (read as %s)", format->name);
        return error_hint(error, "record for longer, or while the program is busy");
    }
    result_writer_fact(import->writer, 0, FACT_ANALYSIS, ANALYSIS_IMPORT);
    result_writer_fact(import->writer, 0, FACT_IMPORT_FORMAT, format->name);
    result_writer_fact(import->writer, 0, FACT_PROF_VERSION, PROF_VERSION);
    return result_writer_close(import->writer, MIN(import->end_us, MAX_TIME_US), error);
}

void import_deinit(struct import *import)
{
    result_writer_destroyp(&import->writer);
    array_for_each(warning, &import->warnings)
        free(*warning);
    array_deinit(&import->warnings);
}

bool import_begin(struct import *import, uint64_t anchor_unix_ns, struct error *error)
{
    if (!anchor_unix_ns || anchor_unix_ns > INT64_MAX)
        anchor_unix_ns = import->request.modified_unix_ns;
    import->writer = result_writer_create(import->request.dir, anchor_unix_ns, error);
    if (!import->writer)
        return false;
    import->truncated_frame =
        import_frame(import, &(struct imported_frame){.name = FUNCTION_TRUNCATED});
    import->broken_frame = import_frame(import, &(struct imported_frame){.name = FUNCTION_BROKEN});
    return true;
}

void import_warn(struct import *import, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    array_push(&import->warnings, string_copy(text));
}

bool import_cut_short(struct error *error, const char *what, size_t file_size)
{
    error_set(error, "it is cut short: it ends after %zu bytes, inside %s", file_size, what);
    return error_hint(error, "copy it again, once the tool that writes it has finished");
}

bool import_check(struct import *import, struct error *error)
{
    import->budget.table_bytes = result_writer_table_bytes(import->writer);
    if (import->last_thread > MAX_THREADS_PER_SEGMENT)
        return error_set(error, "it has more than %d threads", MAX_THREADS_PER_SEGMENT);
    if (import->event_count > MAX_ROWS)
        return error_set(error, "it has more than %d events beside its samples", MAX_ROWS);
    return import_budget_check(&import->budget, error);
}

uint32_t import_string(struct import *import, const char *text)
{
    if (!text)
        return 0;
    size_t length = strlen(text);
    import->has_cut_names |= length >= MAX_STRING_SIZE;
    import_spend(&import->budget, length);
    return result_writer_string(import->writer, text);
}

uint32_t import_row(struct import *import, enum table_id table, const void *row)
{
    import_spend(&import->budget, STEPS_PER_ROW);
    /* Whoever opens the result holds all of these in memory. */
    if (table >= FIRST_EVENT_TABLE) {
        import->event_count++;
        import_keep(&import->budget, table_schemas[table].row_size);
    }
    return result_writer_add(import->writer, table, row);
}

void import_label(struct import *import, const char *key, const char *value)
{
    if (import->label_count++ >= MAX_LABELS)
        return;
    AUTO_FREE char *fact = string_format(FACT_LABEL_PREFIX "%s", key);
    result_writer_fact(import->writer, 0, fact, value);
}

uint32_t import_metric(struct import *import, const char *name, const char *unit)
{
    struct metric_row metric = {.name = import_string(import, name)};
    metric.unit = import_string(import, unit);
    return import_row(import, TABLE_METRICS, &metric);
}

/* A row of all zeroes would mean "none", so one without a number starts a moment later. */
uint32_t import_process(struct import *import, struct process_row process, const char *name)
{
    process.start_us = MIN(process.start_us, MAX_TIME_US) + !process.pid;
    uint32_t id = import_row(import, TABLE_PROCESSES, &process);
    if (name && name[0]) {
        struct fact_row fact = {.process = id, .key = import_string(import, FACT_NAME)};
        fact.value = import_string(import, name);
        import_row(import, TABLE_FACTS, &fact);
    }
    return id;
}

uint32_t import_thread(struct import *import, struct thread_row thread, const char *name,
                       bool is_in_jvm)
{
    thread.start_us = MIN(thread.start_us, MAX_TIME_US);
    struct thread_name_row row = {
        .thread = import_row(import, TABLE_THREADS, &thread),
        .name = import_string(import, name),
        .kind = name && is_in_jvm ? jvm_thread_kind(name) : THREAD_APPLICATION,
    };
    if (row.name)
        import_row(import, TABLE_THREAD_NAMES, &row);
    import->last_thread = MAX(import->last_thread, row.thread);
    return row.thread;
}

static bool is_marker(const char *name)
{
    return text_equals(name, FUNCTION_TRUNCATED) || text_equals(name, FUNCTION_BROKEN) ||
           text_equals(name, FUNCTION_HEAP_FRAMES) || text_equals(name, FUNCTION_MISSING_CALLERS);
}

static const char *module_of(const struct imported_frame *frame)
{
    switch (frame->kind) {
    case KIND_JAVA:
        return frame->row.tier == TIER_INTERPRETED ? MODULE_INTERPRETED_JAVA : MODULE_COMPILED_JAVA;
    case KIND_STUB:
        return MODULE_DYNAMIC_CODE;
    case KIND_KERNEL:
        return frame->module && frame->module[0] ? frame->module : MODULE_KERNEL;
    default:
        return frame->module ? frame->module : "";
    }
}

static uint32_t add_module(struct import *import, const struct imported_frame *frame)
{
    const char *path = module_of(frame);
    struct module_row module = {.name = import_string(import, path_base_name(path))};
    module.path = strchr(path, '/') ? import_string(import, path) : 0;
    return import_row(import, TABLE_MODULES, &module);
}

uint32_t import_function(struct import *import, const struct imported_frame *frame)
{
    struct function_row function = {.kind = KIND_MARKER};
    function.full_name = function.name =
        import_string(import, frame->name[0] ? frame->name : FUNCTION_UNKNOWN);
    if (!is_marker(frame->name)) {
        function.kind = frame->kind;
        function.module = frame->kind == KIND_JAVA ? 0 : add_module(import, frame);
        function.file = import_string(import, frame->file);
        function.start_address = frame->start_address;
        if (frame->full_name && frame->full_name[0])
            function.full_name = import_string(import, frame->full_name);
    }
    import->budget.table_bytes = result_writer_table_bytes(import->writer);
    return import_row(import, TABLE_FUNCTIONS, &function);
}

uint32_t import_frame(struct import *import, const struct imported_frame *frame)
{
    struct frame_row row = {0};
    if (!is_marker(frame->name)) {
        row = frame->row;
        row.module = add_module(import, frame);
    }
    row.function = frame->row.function ?: import_function(import, frame);
    return import_row(import, TABLE_FRAMES, &row);
}

void import_push(struct import *import, struct imported_stack *stack, uint32_t frame)
{
    if (!import_spend(&import->budget, STEPS_PER_FRAME) || stack->depth > MAX_IMPORTED_DEPTH)
        return;
    stack->depth++;
    stack->id =
        result_writer_add(import->writer, TABLE_STACKS, &(struct stack_row){stack->id, frame});
    if (frame == import->truncated_frame)
        stack->flags |= SAMPLE_BIT(SAMPLE_TRUNCATED_DEPTH);
    else if (frame == import->broken_frame)
        stack->flags |= SAMPLE_BIT(SAMPLE_BROKEN_NATIVE);
}

bool import_sample(struct import *import, struct sample_row sample, struct imported_stack stack,
                   struct error *error)
{
    import_spend(&import->budget, STEPS_PER_ROW);
    if (!import_check(import, error))
        return false;
    if (stack.depth > MAX_IMPORTED_DEPTH)
        return error_set(error, "a stack has more than %d frames", MAX_IMPORTED_DEPTH);
    if (stack.id > MAX_ROWS)
        return error_set(error, "its call tree has more than %d nodes", MAX_ROWS);
    if (sample.weight > MAX_TOTAL_WEIGHT - import->total_weight)
        return error_set(error, "its values add up to more than 2^62");
    if (!sample.weight)
        return true;
    if (!stack.id)
        import_push(import, &stack, import_frame(import, &(struct imported_frame){.name = ""}));
    sample.stack = stack.id;
    sample.flags = stack.flags;
    sample.time_us = MIN(sample.time_us, MAX_TIME_US);
    sample.duration_us = MIN(sample.duration_us, MAX_TIME_US);
    result_writer_add(import->writer, TABLE_SAMPLES, &sample);
    import->total_weight += sample.weight;
    import->end_us = MIN(MAX(import->end_us, sample.time_us + sample.duration_us), MAX_TIME_US);
    return ++import->row_count % MAX_ROWS_PER_CHUNK != 0 ||
           result_writer_flush(import->writer, import->end_us, error);
}
