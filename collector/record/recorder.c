#include "collector/record/recorder.h"

#include <pthread.h>
#include <stdatomic.h>

#include "collector/record/frame_namer.h"
#include "common/clock.h"
#include "result/directory.h"

enum {
    MAX_QUEUED_FRAMES = 4 << 20,
    SUBMIT_AT_FRAMES = 64 << 10,
    MAX_SPANS_PER_FLUSH = 10000,
    MAX_SPANS_PER_RESULT = 4 << 20,
    MAX_SEGMENT_TABLE_BYTES = 48 << 20,
};

enum entry_type {
    ENTRY_SAMPLE,
    ENTRY_THREAD_NAME,
    ENTRY_FACT,
    ENTRY_COUNT,
    ENTRY_SPAN,
    ENTRY_FLUSH,
    ENTRY_NEXT_SEGMENT,
    ENTRY_NEXT_RESULT,
    ENTRY_REMOVE_RESULT,
    ENTRY_SNAPSHOT,
};

struct entry {
    enum entry_type type;
    struct subject subject;
    uint64_t time_ns;
    uint64_t amount; /* a sample's weight, a count, or a second time */
    uint32_t kind;   /* of a thread or a span */
    uint32_t cpu;
    uint32_t flags;
    size_t frame_count; /* the next so many of the batch's */
    const char *key;
    char *text; /* a name, a task or a path; for a fact the key, and the value after its NUL */
};

struct batch {
    struct batch *next;
    ARRAY(struct entry) entries;
    ARRAY(struct frame) frames;
};

struct recorder {
    /* The caller's. */
    struct batch *filling;
    uint64_t results;
    size_t spans_since_flush;
    size_t spans_in_result; /* in a ring buffer, in its latest segment */
    uint64_t segment;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct batch *first, *last; /* the first stays while it is being written */
    bool closing;
    atomic_size_t queued_frames;
    atomic_bool failed;
    _Atomic uint64_t stored_bytes;
    _Atomic uint64_t written_results;
    atomic_bool snapshot_is_over;
    struct error snapshot_error;
    _Atomic uint64_t full_segment; /* the one whose tables have grown large */

    /* The writing thread's. */
    struct result_writer *writer;
    struct frame_namer *namer;
    uint64_t written_segment;
    uint64_t start_ns;
    struct error error;
};

/* In frames. */
static size_t batch_weight(const struct batch *batch)
{
    return batch->frames.count +
           batch->entries.count * (sizeof(struct entry) / sizeof(struct frame));
}

static uint64_t time_us(const struct recorder *recorder, uint64_t time_ns)
{
    return (time_ns - MIN(time_ns, recorder->start_ns)) / NS_PER_US;
}

static uint32_t process_id(struct recorder *recorder, const struct subject *subject)
{
    struct process_row row = {time_us(recorder, subject->process_start_ns), subject->pid, 0};
    return subject->pid ? result_writer_add(recorder->writer, TABLE_PROCESSES, &row) : 0;
}

static uint32_t thread_id(struct recorder *recorder, const struct subject *subject)
{
    struct thread_row row = {time_us(recorder, subject->thread_start_ns),
                             process_id(recorder, subject), subject->tid};
    return subject->tid ? result_writer_add(recorder->writer, TABLE_THREADS, &row) : 0;
}

static void write_sample(struct recorder *recorder, const struct entry *entry,
                         const struct frame *frames)
{
    struct result_writer *writer = recorder->writer;
    struct metric_row metric = {.name = result_writer_string(writer, METRIC_CPU_TIME)};
    metric.unit = result_writer_string(writer, UNIT_NANOSECONDS);
    struct sample_row row = {
        .time_us = time_us(recorder, entry->time_ns),
        .weight = entry->amount,
        .metric = result_writer_add(writer, TABLE_METRICS, &metric),
        .cpu = entry->cpu,
        .flags = entry->flags,
    };
    row.thread = thread_id(recorder, &entry->subject);
    row.task = entry->text ? result_writer_string(writer, entry->text) : 0;
    row.stack = frame_namer_add_stack(recorder->namer, frames, entry->frame_count, &row.flags);
    result_writer_add(writer, TABLE_SAMPLES, &row);
}

static void write_span(struct recorder *recorder, const struct entry *entry)
{
    struct span_row row = {.time_us = time_us(recorder, entry->time_ns), .kind = entry->kind};
    row.duration_us = time_us(recorder, entry->amount) - row.time_us;
    row.name = result_writer_string(recorder->writer, entry->text);
    row.process = process_id(recorder, &entry->subject);
    row.thread = thread_id(recorder, &entry->subject);
    result_writer_add(recorder->writer, TABLE_SPANS, &row);
}

static void begin_segment(struct recorder *recorder)
{
    recorder->written_segment++;
    frame_namer_begin_segment(recorder->namer, recorder->writer);
}

static bool begin_result(struct recorder *recorder, const char *dir, uint64_t start_ns,
                         struct error *error)
{
    uint64_t start_unix_ns = clock_ns(CLOCK_REALTIME) - (monotonic_ns() - start_ns);
    struct result_writer *writer = result_writer_create(dir, start_unix_ns, error);
    if (!writer)
        return false;
    if (recorder->writer)
        result_writer_destroy(recorder->writer);
    recorder->writer = writer;
    recorder->start_ns = start_ns;
    recorder->stored_bytes = 0;
    recorder->written_results++;
    begin_segment(recorder);
    return true;
}

static bool write_to_disk(struct recorder *recorder, const struct entry *entry)
{
    struct result_writer *writer = recorder->writer;
    struct error *error = &recorder->error;
    uint64_t now_us = time_us(recorder, entry->time_ns);
    switch (entry->type) {
    case ENTRY_NEXT_RESULT:
        return result_writer_close(writer, now_us, error) &&
               begin_result(recorder, entry->text, entry->time_ns, error);
    case ENTRY_REMOVE_RESULT:
        result_directory_remove(entry->text);
        return true;
    case ENTRY_SNAPSHOT:
        recorder->snapshot_error = (struct error){0};
        if (!result_writer_snapshot(writer, entry->text, &recorder->snapshot_error))
            result_directory_remove(entry->text);
        recorder->snapshot_is_over = true;
        return true;
    case ENTRY_NEXT_SEGMENT:
        if (!result_writer_next_segment(writer, now_us, error))
            return false;
        begin_segment(recorder);
        result_writer_drop_before(writer, time_us(recorder, entry->amount));
        break;
    default:
        if (result_writer_table_bytes(writer) > MAX_SEGMENT_TABLE_BYTES)
            recorder->full_segment = recorder->written_segment;
        if (!result_writer_flush(writer, now_us, error))
            return false;
    }
    recorder->stored_bytes = result_writer_stored_bytes(writer);
    return true;
}

static bool write_entry(struct recorder *recorder, const struct entry *entry,
                        const struct frame *frames)
{
    struct result_writer *writer = recorder->writer;
    uint64_t now_us = time_us(recorder, entry->time_ns);
    switch (entry->type) {
    case ENTRY_SAMPLE:
        write_sample(recorder, entry, frames);
        break;
    case ENTRY_THREAD_NAME:
        result_writer_add(writer, TABLE_THREAD_NAMES,
                          &(struct thread_name_row){thread_id(recorder, &entry->subject),
                                                    result_writer_string(writer, entry->text),
                                                    entry->kind});
        break;
    case ENTRY_FACT:
        result_writer_fact(writer, process_id(recorder, &entry->subject), entry->text,
                           entry->text + strlen(entry->text) + 1);
        break;
    case ENTRY_COUNT:
        result_writer_add(writer, TABLE_COUNTS,
                          &(struct count_row){now_us, entry->amount,
                                              result_writer_string(writer, entry->key), 0});
        break;
    case ENTRY_SPAN:
        write_span(recorder, entry);
        break;
    default:
        return write_to_disk(recorder, entry);
    }
    return true;
}

static void write_batch(struct recorder *recorder, struct batch *batch)
{
    size_t next_frame = 0;
    array_for_each(entry, &batch->entries) {
        if (!recorder->failed &&
            !write_entry(recorder, entry,
                         entry->frame_count ? batch->frames.items + next_frame : NULL))
            recorder->failed = true;
        next_frame += entry->frame_count;
        free(entry->text);
    }
    recorder->queued_frames -= batch_weight(batch);
    array_deinit(&batch->entries);
    array_deinit(&batch->frames);
}

static void *write_batches(void *argument)
{
    struct recorder *recorder = argument;
    pthread_mutex_lock(&recorder->lock);
    while (recorder->first || !recorder->closing) {
        struct batch *batch = recorder->first;
        if (!batch) {
            pthread_cond_wait(&recorder->wake, &recorder->lock);
            continue;
        }
        pthread_mutex_unlock(&recorder->lock);
        write_batch(recorder, batch);
        pthread_mutex_lock(&recorder->lock);
        recorder->first = batch->next;
        free(batch);
    }
    pthread_mutex_unlock(&recorder->lock);
    return NULL;
}

static void recorder_destroy(struct recorder *recorder)
{
    if (recorder->writer)
        result_writer_destroy(recorder->writer);
    frame_namer_destroy(recorder->namer);
    pthread_mutex_destroy(&recorder->lock);
    pthread_cond_destroy(&recorder->wake);
    free(recorder->filling);
    free(recorder);
}

struct recorder *recorder_create(const char *dir, uint64_t start_ns, struct error *error)
{
    struct recorder *recorder = NEW(struct recorder);
    recorder->filling = NEW(struct batch);
    recorder->segment = recorder->results = 1;
    recorder->namer = frame_namer_create();
    pthread_mutex_init(&recorder->lock, NULL);
    pthread_cond_init(&recorder->wake, NULL);
    if (!begin_result(recorder, dir, start_ns, error)) {
        recorder_destroy(recorder);
        return NULL;
    }
    int failure = pthread_create(&recorder->thread, NULL, write_batches, recorder);
    if (!failure)
        return recorder;
    error_set(error, "start a thread: %s", strerror(failure));
    error_hint(error, "raise the limit on processes (ulimit -u)");
    recorder_destroy(recorder);
    return NULL;
}

bool recorder_finish(struct recorder *recorder, uint64_t end_ns, struct error *error)
{
    recorder_submit(recorder);
    pthread_mutex_lock(&recorder->lock);
    recorder->closing = true;
    pthread_cond_signal(&recorder->wake);
    pthread_mutex_unlock(&recorder->lock);
    pthread_join(recorder->thread, NULL);

    bool closed =
        !recorder->failed &&
        result_writer_close(recorder->writer, time_us(recorder, end_ns), &recorder->error);
    if (!closed) {
        *error = recorder->error;
        error_hint(error, "what was written until then can be reported; make room, or name another "
                          "place with -r DIR");
    }
    recorder_destroy(recorder);
    return closed;
}

void recorder_submit(struct recorder *recorder)
{
    struct batch *batch = recorder->filling;
    if (batch->entries.count == 0)
        return;
    recorder->filling = NEW(struct batch);
    recorder->queued_frames += batch_weight(batch);
    pthread_mutex_lock(&recorder->lock);
    *(recorder->first ? &recorder->last->next : &recorder->first) = batch;
    recorder->last = batch;
    pthread_cond_signal(&recorder->wake);
    pthread_mutex_unlock(&recorder->lock);
}

bool recorder_is_idle(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    bool is_idle = !recorder->first && recorder->filling->frames.count == 0;
    pthread_mutex_unlock(&recorder->lock);
    return is_idle;
}

bool recorder_has_failed(const struct recorder *recorder)
{
    return recorder->failed;
}

uint64_t recorder_segment(const struct recorder *recorder)
{
    return recorder->segment;
}

static void add_entry(struct recorder *recorder, struct entry entry)
{
    array_push(&recorder->filling->entries, entry);
}

bool recorder_add_sample(struct recorder *recorder, const struct subject *thread,
                         const struct raw_sample *sample, const struct frame_list *stack,
                         uint32_t flags, const char *task)
{
    if (recorder->queued_frames > MAX_QUEUED_FRAMES)
        return false;
    struct batch *batch = recorder->filling;
    size_t first = batch->frames.count, count = stack->frames.count;
    array_splice(&batch->frames, first, 0, count);
    memcpy(batch->frames.items + first, stack->frames.items, count * sizeof(struct frame));
    add_entry(recorder, (struct entry){ENTRY_SAMPLE, *thread, sample->time_ns, sample->weight_ns,
                                       .cpu = sample->cpu, .flags = flags, .frame_count = count,
                                       .text = task ? string_copy(task) : NULL});
    if (batch->frames.count >= SUBMIT_AT_FRAMES)
        recorder_submit(recorder);
    return true;
}

void recorder_add_thread_name(struct recorder *recorder, const struct subject *thread,
                              const char *name, enum thread_kind kind)
{
    add_entry(recorder,
              (struct entry){ENTRY_THREAD_NAME, *thread, .kind = kind, .text = string_copy(name)});
}

void recorder_add_fact(struct recorder *recorder, const struct subject *subject, const char *key,
                       const char *value)
{
    add_entry(recorder,
              (struct entry){ENTRY_FACT, *subject, .text = string_format("%s%c%s", key, 0, value)});
}

void recorder_add_count(struct recorder *recorder, const char *key, uint64_t amount,
                        uint64_t time_ns)
{
    if (amount)
        add_entry(recorder,
                  (struct entry){ENTRY_COUNT, .time_ns = time_ns, .amount = amount, .key = key});
}

void recorder_add_span(struct recorder *recorder, const struct subject *subject,
                       enum span_kind kind, const char *name, uint64_t start_ns, uint64_t end_ns)
{
    /* A program can make these faster than we can store them. Its samples keep their tasks. */
    if (subject->pid && (recorder->spans_since_flush >= MAX_SPANS_PER_FLUSH ||
                         recorder->spans_in_result >= MAX_SPANS_PER_RESULT ||
                         recorder->queued_frames > MAX_QUEUED_FRAMES / 2))
        return;
    recorder->spans_since_flush++;
    recorder->spans_in_result++;
    add_entry(recorder, (struct entry){ENTRY_SPAN, *subject, start_ns, MAX(start_ns, end_ns), kind,
                                       .text = name ? string_copy(name) : NULL});
}

void recorder_flush(struct recorder *recorder, uint64_t now_ns)
{
    if (recorder->full_segment == recorder->segment) {
        recorder_drop_old(recorder, now_ns, 0);
        return;
    }
    recorder->spans_since_flush = 0;
    add_entry(recorder, (struct entry){ENTRY_FLUSH, .time_ns = now_ns});
    recorder_submit(recorder);
}

void recorder_drop_old(struct recorder *recorder, uint64_t now_ns, uint64_t keep_from_ns)
{
    add_entry(recorder,
              (struct entry){ENTRY_NEXT_SEGMENT, .time_ns = now_ns, .amount = keep_from_ns});
    recorder->segment++;
    recorder->spans_since_flush = 0;
    if (keep_from_ns)
        recorder->spans_in_result = 0;
    recorder_submit(recorder);
}

void recorder_next_result(struct recorder *recorder, uint64_t now_ns, const char *dir,
                          const char *obsolete_dir)
{
    add_entry(recorder,
              (struct entry){ENTRY_NEXT_RESULT, .time_ns = now_ns, .text = string_copy(dir)});
    if (obsolete_dir)
        add_entry(recorder, (struct entry){ENTRY_REMOVE_RESULT, .text = string_copy(obsolete_dir)});
    recorder->segment++;
    recorder->results++;
    recorder->spans_in_result = 0;
}

void recorder_begin_snapshot(struct recorder *recorder, const char *dir)
{
    recorder->snapshot_is_over = false;
    add_entry(recorder, (struct entry){ENTRY_SNAPSHOT, .text = string_copy(dir)});
    recorder_submit(recorder);
}

bool recorder_end_snapshot(struct recorder *recorder, struct error *error)
{
    if (!recorder->snapshot_is_over)
        return false;
    *error = recorder->snapshot_error;
    return true;
}

uint64_t recorder_stored_bytes(const struct recorder *recorder)
{
    return recorder->written_results == recorder->results ? recorder->stored_bytes : 0;
}
