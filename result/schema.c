#include "result/schema.h"

#define COLUMN(row, field, type, argument, coding)                                                 \
    {                                                                                              \
        offsetof(struct row, field), sizeof(((struct row *)0)->field), type, argument, coding      \
    }
#define NUMBER(row, field) COLUMN(row, field, COLUMN_NUMBER, 0, CODING_PLAIN)
#define RISING(row, field) COLUMN(row, field, COLUMN_NUMBER, 0, CODING_DIFFERENCE)
#define BY_FUNCTION(row, field) COLUMN(row, field, COLUMN_NUMBER, 0, CODING_BY_FUNCTION)
#define TIME(row, field) COLUMN(row, field, COLUMN_TIME, 0, CODING_DIFFERENCE)
#define ENUM(row, field, limit) COLUMN(row, field, COLUMN_ENUM, limit, CODING_PLAIN)
#define ID(row, field, table) COLUMN(row, field, COLUMN_REFERENCE, table, CODING_PLAIN)
#define RISING_ID(row, field, table) COLUMN(row, field, COLUMN_REFERENCE, table, CODING_DIFFERENCE)
#define STRING(row, field) ID(row, field, TABLE_STRINGS)

/* New columns go at the end of their list. */

static const struct column module_columns[] = {
    STRING(module_row, name),
    STRING(module_row, path),
    STRING(module_row, build_id),
};

static const struct column function_columns[] = {
    ENUM(function_row, kind, KIND_COUNT),
    RISING_ID(function_row, name, TABLE_STRINGS),
    RISING_ID(function_row, full_name, TABLE_STRINGS),
    STRING(function_row, file),
    ID(function_row, module, TABLE_MODULES),
    NUMBER(function_row, variant),
    NUMBER(function_row, start_address),
};

static const struct column frame_columns[] = {
    COLUMN(frame_row, function, COLUMN_REFERENCE, TABLE_FUNCTIONS, CODING_FUNCTION),
    BY_FUNCTION(frame_row, address),
    ID(frame_row, module, TABLE_MODULES),
    STRING(frame_row, file),
    BY_FUNCTION(frame_row, line),
    NUMBER(frame_row, bytecode),
    ENUM(frame_row, tier, TIER_COUNT),
    ENUM(frame_row, inlined, 2),
    NUMBER(frame_row, compilation),
};

static const struct column stack_columns[] = {
    COLUMN(stack_row, caller, COLUMN_EARLIER, 0, CODING_PLAIN),
    COLUMN(stack_row, frame, COLUMN_REFERENCE, TABLE_FRAMES, CODING_CALLEE),
};

static const struct column process_columns[] = {
    TIME(process_row, start_us),
    NUMBER(process_row, pid),
};

static const struct column thread_columns[] = {
    TIME(thread_row, start_us),
    ID(thread_row, process, TABLE_PROCESSES),
    NUMBER(thread_row, tid),
};

static const struct column metric_columns[] = {
    STRING(metric_row, name),
    STRING(metric_row, unit),
};

static const struct column loop_columns[] = {
    RISING_ID(loop_row, function, TABLE_FUNCTIONS),
    NUMBER(loop_row, line),
    NUMBER(loop_row, first_bytecode),
    NUMBER(loop_row, last_bytecode),
};

static const struct column code_columns[] = {
    NUMBER(code_row, address),           NUMBER(code_row, size),
    ID(code_row, module, TABLE_MODULES), NUMBER(code_row, compilation),
    NUMBER(code_row, compile_id),
};

static const struct column code_piece_columns[] = {
    ID(code_piece_row, code, TABLE_CODE),
    NUMBER(code_piece_row, offset),
    STRING(code_piece_row, bytes),
};

static const struct column code_place_columns[] = {
    ID(code_place_row, code, TABLE_CODE), RISING(code_place_row, offset),
    NUMBER(code_place_row, depth),        STRING(code_place_row, name),
    STRING(code_place_row, full_name),    NUMBER(code_place_row, line),
};

static const struct column code_call_columns[] = {
    ID(code_call_row, code, TABLE_CODE),
    RISING(code_call_row, offset),
    STRING(code_call_row, name),
    ENUM(code_call_row, never_returns, 2),
};

static const struct column fact_columns[] = {
    ID(fact_row, process, TABLE_PROCESSES),
    STRING(fact_row, key),
    STRING(fact_row, value),
};

static const struct column thread_name_columns[] = {
    ID(thread_name_row, thread, TABLE_THREADS),
    STRING(thread_name_row, name),
    ENUM(thread_name_row, kind, THREAD_KIND_COUNT),
};

static const struct column count_columns[] = {
    TIME(count_row, time_us),
    NUMBER(count_row, amount),
    STRING(count_row, key),
    ID(count_row, process, TABLE_PROCESSES),
};

static const struct column span_columns[] = {
    TIME(span_row, time_us),
    NUMBER(span_row, duration_us),
    ENUM(span_row, kind, SPAN_KIND_COUNT),
    STRING(span_row, name),
    ID(span_row, process, TABLE_PROCESSES),
    ID(span_row, thread, TABLE_THREADS),
};

static const struct column reading_columns[] = {
    TIME(reading_row, time_us),
    NUMBER(reading_row, value),
    ID(reading_row, metric, TABLE_METRICS),
    STRING(reading_row, subject),
};

static const struct column sample_columns[] = {
    TIME(sample_row, time_us),
    NUMBER(sample_row, weight),
    NUMBER(sample_row, duration_us),
    ID(sample_row, metric, TABLE_METRICS),
    ID(sample_row, thread, TABLE_THREADS),
    RISING_ID(sample_row, stack, TABLE_STACKS),
    NUMBER(sample_row, cpu),
    NUMBER(sample_row, flags),
    STRING(sample_row, task),
    STRING(sample_row, object),
    ID(sample_row, peer, TABLE_THREADS),
    ENUM(sample_row, wait, WAIT_KIND_COUNT),
    NUMBER(sample_row, count),
};

#define KEYED_TABLE(name, row, list, key, planes)                                                  \
    {                                                                                              \
        name, .in_planes = (planes), .row_size = sizeof(struct row), .key_size = (key),            \
              .columns = (list), .column_count = COUNT_OF(list)                                    \
    }
#define TABLE(name, row, list) KEYED_TABLE(name, row, list, sizeof(struct row), false)

const struct table_schema table_schemas[TABLE_COUNT] = {
    [TABLE_STRINGS] = {"STRS", .row_size = 1, .key_size = 1},
    [TABLE_MODULES] = TABLE("MODS", module_row, module_columns),
    [TABLE_FUNCTIONS] = KEYED_TABLE("FUNS", function_row, function_columns,
                                    offsetof(struct function_row, start_address), false),
    [TABLE_FRAMES] = TABLE("FRMS", frame_row, frame_columns),
    [TABLE_STACKS] = TABLE("STKS", stack_row, stack_columns),
    [TABLE_PROCESSES] = TABLE("PRCS", process_row, process_columns),
    [TABLE_THREADS] = TABLE("THRS", thread_row, thread_columns),
    [TABLE_METRICS] = TABLE("METS", metric_row, metric_columns),
    [TABLE_LOOPS] = TABLE("LOOP", loop_row, loop_columns),
    [TABLE_CODE] = TABLE("CODE", code_row, code_columns),
    [TABLE_CODE_PIECES] = TABLE("CPCS", code_piece_row, code_piece_columns),
    [TABLE_CODE_PLACES] = TABLE("CPLS", code_place_row, code_place_columns),
    [TABLE_CODE_CALLS] = TABLE("CCLS", code_call_row, code_call_columns),
    [TABLE_FACTS] = TABLE("FCTS", fact_row, fact_columns),
    [TABLE_THREAD_NAMES] = TABLE("TNMS", thread_name_row, thread_name_columns),
    [TABLE_COUNTS] = TABLE("CNTS", count_row, count_columns),
    [TABLE_SPANS] = TABLE("SPNS", span_row, span_columns),
    [TABLE_READINGS] = TABLE("RDGS", reading_row, reading_columns),
    [TABLE_SAMPLES] =
        KEYED_TABLE("SMPS", sample_row, sample_columns, sizeof(struct sample_row), true),
};

_Static_assert(sizeof(struct function_row) == 32 && sizeof(struct frame_row) == 32 &&
                   sizeof(struct process_row) == 16 && sizeof(struct thread_row) == 16 &&
                   sizeof(struct code_row) == 24,
               "interned rows must have no padding");
_Static_assert(COUNT_OF(sample_columns) <= MAX_COLUMNS, "no table has more columns than this one");
