#include "collector/record/scribe.h"

#include <malloc.h>

#include "common/clock.h"
#include "result/directory.h"

enum {
    MAX_SEGMENT_TABLE_BYTES = 18 << 20,
    /* About what one takes in the tables, with its names, frames and stacks. */
    FUNCTION_BYTES = 512,
    THREAD_BYTES = 128,
    MAX_DEAD_BYTES = 1 << 20,
};

static uint64_t time_us(const struct scribe *scribe, uint64_t time_ns)
{
    return (time_ns - MIN(time_ns, scribe->start_ns)) / NS_PER_US;
}

static uint32_t process_id(struct scribe *scribe, const struct subject *subject)
{
    struct process_row row = {time_us(scribe, subject->process_start_ns), subject->pid, 0};
    return subject->pid ? result_writer_add(scribe->writer, TABLE_PROCESSES, &row) : 0;
}

static uint32_t thread_id(struct scribe *scribe, const struct subject *subject)
{
    struct thread_row row = {time_us(scribe, subject->thread_start_ns), process_id(scribe, subject),
                             subject->tid};
    uint32_t id = subject->tid ? result_writer_add(scribe->writer, TABLE_THREADS, &row) : 0;
    scribe->thread_count = MAX(scribe->thread_count, id);
    return id;
}

static uint32_t metric_id(struct scribe *scribe, struct sample_metric metric)
{
    if (scribe->last_metric_id && metric.name == scribe->last_metric.name &&
        metric.unit == scribe->last_metric.unit)
        return scribe->last_metric_id;
    struct metric_row row = {.name = result_writer_string(scribe->writer, metric.name)};
    row.unit = result_writer_string(scribe->writer, metric.unit);
    scribe->last_metric = metric;
    return scribe->last_metric_id = result_writer_add(scribe->writer, TABLE_METRICS, &row);
}

static void write_sample(struct scribe *scribe, const struct entry *entry,
                         const struct frame *frames)
{
    struct result_writer *writer = scribe->writer;
    struct sample_row row = {
        .time_us = time_us(scribe, entry->time_ns),
        .weight = entry->measure.weight,
        .duration_us = entry->measure.duration_ns / NS_PER_US,
        .metric = metric_id(scribe, entry->measure.metric),
        .cpu = entry->cpu,
        .flags = entry->flags,
        .wait = entry->measure.wait,
        .count = entry->measure.count,
    };
    row.thread = thread_id(scribe, &entry->subject);
    row.peer = thread_id(scribe, &entry->peer);
    row.object = entry->object ? result_writer_string(writer, entry->object) : 0;
    row.task = entry->text ? result_writer_string(writer, entry->text) : 0;
    row.stack = frame_namer_add_stack(scribe->namer, frames, entry->stack, &row.flags);
    code_keeper_note_sample(scribe->code, frames, entry->stack.count, entry->time_ns);
    result_writer_add(writer, TABLE_SAMPLES, &row);
}

static void write_span(struct scribe *scribe, const struct entry *entry)
{
    struct span_row row = {.time_us = time_us(scribe, entry->time_ns), .kind = entry->kind};
    row.duration_us = time_us(scribe, entry->amount) - row.time_us;
    row.name = result_writer_string(scribe->writer, entry->text);
    row.process = process_id(scribe, &entry->subject);
    row.thread = thread_id(scribe, &entry->subject);
    result_writer_add(scribe->writer, TABLE_SPANS, &row);
}

static void write_reading(struct scribe *scribe, const struct entry *entry)
{
    struct reading_row row = {time_us(scribe, entry->time_ns), entry->measure.weight,
                              .metric = metric_id(scribe, entry->measure.metric)};
    row.subject = result_writer_string(scribe->writer, entry->text);
    result_writer_add(scribe->writer, TABLE_READINGS, &row);
}

static void begin_segment(struct scribe *scribe)
{
    scribe->written_segment++;
    scribe->thread_count = scribe->last_metric_id = 0;
    frame_namer_begin_segment(scribe->namer, scribe->writer);
    code_keeper_begin_segment(scribe->code, scribe->writer);
}

static bool begin_result(struct scribe *scribe, const char *dir, uint64_t start_ns,
                         struct error *error)
{
    uint64_t start_unix_ns = clock_ns(CLOCK_REALTIME) - (monotonic_ns() - start_ns);
    struct result_writer *writer = result_writer_create(dir, start_unix_ns, error);
    if (!writer)
        return false;
    if (scribe->writer)
        result_writer_destroy(scribe->writer);
    scribe->writer = writer;
    scribe->start_ns = start_ns;
    scribe->stored_bytes = 0;
    scribe->written_results++;
    begin_segment(scribe);
    return true;
}

static size_t excess(size_t stored, size_t living)
{
    return stored - MIN(stored, living);
}

/* Only a new segment sheds what has gone. It must store the rest again, so it waits for enough. */
static bool is_segment_full(const struct scribe *scribe)
{
    size_t bytes = result_writer_table_bytes(scribe->writer);
    size_t dead_bytes =
        FUNCTION_BYTES * excess(frame_namer_name_count(scribe->namer), scribe->living_names) +
        THREAD_BYTES * excess(scribe->thread_count, scribe->living_threads);
    return bytes > MAX_SEGMENT_TABLE_BYTES || dead_bytes > MAX(bytes / 4, (size_t)MAX_DEAD_BYTES);
}

static bool write_to_disk(struct scribe *scribe, const struct entry *entry)
{
    struct result_writer *writer = scribe->writer;
    struct error *error = &scribe->error;
    uint64_t now_us = time_us(scribe, entry->time_ns);
    switch (entry->type) {
    case ENTRY_NEXT_RESULT:
        return scribe_close(scribe, entry->time_ns) &&
               begin_result(scribe, entry->text, entry->time_ns, error);
    case ENTRY_REMOVE_RESULT:
        result_directory_remove(entry->text);
        return true;
    case ENTRY_SNAPSHOT:
        code_keeper_store_hot(scribe->code);
        if (!result_writer_flush(writer, time_us(scribe, scribe->flushed_ns), error))
            return false;
        scribe->snapshot_error = (struct error){0};
        if (!result_writer_snapshot(writer, entry->text, &scribe->snapshot_error))
            result_directory_remove(entry->text);
        scribe->snapshot_is_over = true;
        return true;
    case ENTRY_RESTART_SEGMENT:
        if (!result_writer_restart_segment(writer, now_us, error))
            return false;
        begin_segment(scribe);
        break;
    case ENTRY_NEXT_SEGMENT:
        code_keeper_store_hot(scribe->code);
        if (!result_writer_next_segment(writer, now_us, error))
            return false;
        begin_segment(scribe);
        /* The old tables lay between blocks that stay, and would keep their pages. */
        if (scribe->full_segment + 1 == scribe->written_segment)
            malloc_trim(0);
        result_writer_drop_before(writer, time_us(scribe, entry->amount));
        break;
    default:
        if (is_segment_full(scribe))
            scribe->full_segment = scribe->written_segment;
        code_keeper_store_hottest(scribe->code);
        if (!result_writer_flush(writer, now_us, error))
            return false;
    }
    scribe->flushed_ns = entry->time_ns;
    scribe->stored_bytes = result_writer_stored_bytes(writer);
    return true;
}

bool scribe_write(struct scribe *scribe, const struct entry *entry, const struct frame *frames)
{
    struct result_writer *writer = scribe->writer;
    uint64_t now_us = time_us(scribe, entry->time_ns);
    switch (entry->type) {
    case ENTRY_SAMPLE:
        write_sample(scribe, entry, frames);
        break;
    case ENTRY_THREAD_NAME:
        result_writer_add(writer, TABLE_THREAD_NAMES,
                          &(struct thread_name_row){thread_id(scribe, &entry->subject),
                                                    result_writer_string(writer, entry->text),
                                                    entry->kind});
        break;
    case ENTRY_FACT:
        result_writer_fact(writer, process_id(scribe, &entry->subject), entry->text,
                           entry->text + strlen(entry->text) + 1);
        break;
    case ENTRY_COUNT:
        result_writer_add(writer, TABLE_COUNTS,
                          &(struct count_row){now_us, entry->amount,
                                              result_writer_string(writer, entry->key), 0});
        break;
    case ENTRY_SPAN:
        write_span(scribe, entry);
        break;
    case ENTRY_READING:
        write_reading(scribe, entry);
        break;
    default:
        return write_to_disk(scribe, entry);
    }
    return true;
}

bool scribe_close(struct scribe *scribe, uint64_t end_ns)
{
    code_keeper_store_hot(scribe->code);
    return result_writer_close(scribe->writer, time_us(scribe, end_ns), &scribe->error);
}

bool scribe_init(struct scribe *scribe, const char *dir, uint64_t start_ns, struct error *error)
{
    *scribe = (struct scribe){.namer = frame_namer_create(), .code = code_keeper_create()};
    return begin_result(scribe, dir, start_ns, error);
}

void scribe_deinit(struct scribe *scribe)
{
    result_writer_destroyp(&scribe->writer);
    code_keeper_destroy(scribe->code);
    frame_namer_destroy(scribe->namer);
}
