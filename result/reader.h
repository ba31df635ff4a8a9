/*
 * A stored result, opened. The tables of all parts and segments are merged under one set of ids,
 * and every id in them is in range. Every string is printable UTF-8 (see common/text.h). Times
 * count from the start of the earliest part. Samples stay on disk and are streamed. In a large
 * result, two ids may stand for equal stacks.
 */
#pragma once

#include "common/buffer.h"
#include "common/cleanup.h"
#include "common/error.h"
#include "common/intern.h"
#include "result/model.h"

struct result_part {
    uint64_t start_us; /* above 0 for a part that began later, or whose ring buffer moved on */
    uint64_t end_us;
    bool closed; /* false if its writer died or still runs: the last moments are missing */
};

struct result {
    char *path;
    uint64_t anchor_unix_ns; /* the wall-clock time of time 0 */
    uint64_t stored_bytes;
    ARRAY(struct result_part) parts;
    struct string_table strings;
    /* Row 0 of each is "none". TABLE_STRINGS and TABLE_SAMPLES have no other. */
    struct row_table tables[TABLE_COUNT];
    struct result_storage *storage;
};

/* `dir` may be an archive. */
struct result *result_open(const char *dir, struct error *error);
void result_close(struct result *result);
DEFINE_CLEANUP(struct result, result_close)

/* Gets the samples in batches, in the order of writing. */
typedef void sample_visitor(void *context, const struct sample_row *samples, size_t count);
bool result_scan_samples(const struct result *result, sample_visitor *visit, void *context,
                         struct error *error);

/* Keeps the part of a wait that lies in the span. False if nothing is left of the sample. */
static inline bool sample_cut_to_time(struct sample_row *sample, uint64_t from_us,
                                      uint64_t until_us)
{
    uint64_t start = sample->time_us, duration = MIN(sample->duration_us, UINT64_MAX - start);
    if (start >= until_us)
        return false;
    if (!duration)
        return start >= from_us;
    uint64_t from = MAX(start, from_us), until = MIN(start + duration, until_us);
    if (until <= from)
        return false;
    if (until - from < duration) {
        sample->time_us = from;
        sample->duration_us = until - from;
        sample->weight = (uint64_t)((__uint128_t)sample->weight * (until - from) / duration);
    }
    return true;
}

/* With process 0, a fact of the first part that has it. NULL if absent. */
const char *result_fact(const struct result *result, uint32_t process, const char *key);
/* The total of a count over all parts and processes. */
uint64_t result_count(const struct result *result, const char *key);
/* The name and kind that stand; "" and THREAD_APPLICATION for a thread without any. */
const struct thread_name_row *result_thread_name(const struct result *result, uint32_t thread);

bool result_is_archive(const struct result *result);
/* Replaces `text` by the source file of that name, if the result is an archive that holds it. */
bool result_packed_source(const struct result *result, const char *stored_name,
                          struct buffer *text);

static inline const char *result_string(const struct result *result, uint32_t id)
{
    return string_table_at(&result->strings, id);
}

/* One more than the largest id. */
static inline size_t result_row_count(const struct result *result, enum table_id table)
{
    return result->tables[table].count;
}

#define RESULT_ROW(result, table, type, id)                                                        \
    ((const struct type *)(result)->tables[table].rows + (id))
#define result_module(result, id) RESULT_ROW(result, TABLE_MODULES, module_row, id)
#define result_function(result, id) RESULT_ROW(result, TABLE_FUNCTIONS, function_row, id)
#define result_frame(result, id) RESULT_ROW(result, TABLE_FRAMES, frame_row, id)
#define result_stack(result, id) RESULT_ROW(result, TABLE_STACKS, stack_row, id)
#define result_process(result, id) RESULT_ROW(result, TABLE_PROCESSES, process_row, id)
#define result_thread(result, id) RESULT_ROW(result, TABLE_THREADS, thread_row, id)
#define result_metric(result, id) RESULT_ROW(result, TABLE_METRICS, metric_row, id)
#define result_span(result, id) RESULT_ROW(result, TABLE_SPANS, span_row, id)
