#include "collector/record/recorder.h"

#include <pthread.h>

#include "collector/record/last_stacks.h"
#include "collector/record/scribe.h"
#include "common/cleanup.h"

enum {
    MAX_QUEUED_FRAMES = 4 << 20,
    SUBMIT_AT_FRAMES = 16 << 10,
    MAX_SPANS_PER_FLUSH = 10000,
    MAX_SPANS_PER_RESULT = 4 << 20,
};

struct batch {
    struct batch *next;
    ARRAY(struct entry) entries;
    ARRAY(struct frame) frames;
};

struct recorder {
    /* The caller's. */
    struct batch *filling;
    struct last_stacks last_stacks;
    uint64_t results;
    size_t spans_since_flush;
    size_t spans_in_result; /* in a ring buffer, in its latest segment */
    uint64_t segment;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct batch *first, *last; /* the first stays while it is being written */
    struct batch *spare;        /* written, and kept for its memory */
    bool closing;
    atomic_size_t queued_frames;
    atomic_bool failed;
    struct scribe scribe;
};

static void batch_destroy(struct batch *batch)
{
    if (!batch)
        return;
    array_deinit(&batch->entries);
    array_deinit(&batch->frames);
    free(batch);
}

/* In frames. */
static size_t batch_weight(const struct batch *batch)
{
    return batch->frames.count +
           batch->entries.count * (sizeof(struct entry) / sizeof(struct frame));
}

static void write_batch(struct recorder *recorder, struct batch *batch)
{
    size_t next_frame = 0;
    array_for_each(entry, &batch->entries) {
        if (!recorder->failed &&
            !scribe_write(&recorder->scribe, entry,
                          entry->stack.count ? batch->frames.items + next_frame : NULL))
            recorder->failed = true;
        next_frame += entry->stack.count;
        free(entry->text);
        free(entry->object);
    }
    recorder->queued_frames -= batch_weight(batch);
    batch->entries.count = batch->frames.count = 0;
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
        recorder->first = TAKE(batch->next);
        batch_destroy(recorder->spare);
        recorder->spare = batch;
    }
    pthread_mutex_unlock(&recorder->lock);
    return NULL;
}

static void recorder_destroy(struct recorder *recorder)
{
    scribe_deinit(&recorder->scribe);
    pthread_mutex_destroy(&recorder->lock);
    pthread_cond_destroy(&recorder->wake);
    last_stacks_deinit(&recorder->last_stacks);
    batch_destroy(recorder->filling);
    batch_destroy(recorder->spare);
    free(recorder);
}

struct recorder *recorder_create(const char *dir, uint64_t start_ns, struct error *error)
{
    struct recorder *recorder = NEW(struct recorder);
    recorder->filling = NEW(struct batch);
    recorder->segment = recorder->results = 1;
    pthread_mutex_init(&recorder->lock, NULL);
    pthread_cond_init(&recorder->wake, NULL);
    if (!scribe_init(&recorder->scribe, dir, start_ns, error)) {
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

void recorder_search_also(struct recorder *recorder, const struct debug_folders *folders)
{
    frame_namer_search_also(recorder->scribe.namer, folders);
}

void recorder_adopt_kernel_symbols(struct recorder *recorder, struct kernel_symbols *symbols)
{
    frame_namer_adopt_kernel_symbols(recorder->scribe.namer, symbols);
}

bool recorder_finish(struct recorder *recorder, uint64_t end_ns, struct error *error)
{
    recorder_submit(recorder);
    pthread_mutex_lock(&recorder->lock);
    recorder->closing = true;
    pthread_cond_signal(&recorder->wake);
    pthread_mutex_unlock(&recorder->lock);
    pthread_join(recorder->thread, NULL);

    bool closed = !recorder->failed && scribe_close(&recorder->scribe, end_ns);
    if (!closed) {
        *error = recorder->scribe.error;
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
    recorder->queued_frames += batch_weight(batch);
    pthread_mutex_lock(&recorder->lock);
    *(recorder->first ? &recorder->last->next : &recorder->first) = batch;
    recorder->last = batch;
    struct batch *spare = TAKE(recorder->spare);
    pthread_mutex_unlock(&recorder->lock);
    pthread_cond_signal(&recorder->wake);
    recorder->filling = spare ? spare : NEW(struct batch);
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

void recorder_forget_frames(struct recorder *recorder)
{
    last_stacks_deinit(&recorder->last_stacks);
}

static void begin_segment(struct recorder *recorder)
{
    recorder->segment++;
    recorder_forget_frames(recorder);
}

static char *copy_if_any(const char *text)
{
    return text ? string_copy(text) : NULL;
}

bool recorder_add_sample(struct recorder *recorder, const struct subject *thread,
                         const struct unwound_sample *sample)
{
    if (recorder->queued_frames > MAX_QUEUED_FRAMES)
        return false;
    struct batch *batch = recorder->filling;
    struct stack_news stack =
        last_stacks_replace(&recorder->last_stacks, thread->tid, sample->stack);
    size_t first = batch->frames.count, count = stack.count;
    array_splice(&batch->frames, first, 0, count);
    memcpy(batch->frames.items + first, sample->stack->frames.items, count * sizeof(struct frame));
    add_entry(recorder, (struct entry){
                            ENTRY_SAMPLE,
                            *thread,
                            sample->raw->time_ns,
                            .measure = sample->raw->measure,
                            .peer = sample->peer ? *sample->peer : *WHOLE_COLLECTION,
                            .cpu = sample->raw->cpu,
                            .flags = sample->flags,
                            .stack = stack,
                            .text = copy_if_any(sample->task),
                            .object = copy_if_any(sample->raw->object),
                        });
    if (batch->frames.count >= SUBMIT_AT_FRAMES)
        recorder_submit(recorder);
    return true;
}

void recorder_add_reading(struct recorder *recorder, struct sample_metric metric,
                          const char *subject, uint64_t value, uint64_t time_ns)
{
    add_entry(recorder,
              (struct entry){ENTRY_READING, .time_ns = time_ns,
                             .measure = {metric, .weight = value}, .text = copy_if_any(subject)});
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
                                       .text = copy_if_any(name)});
}

void recorder_note_living(struct recorder *recorder, size_t names, size_t threads)
{
    recorder->scribe.living_names = names;
    recorder->scribe.living_threads = threads;
}

void recorder_flush(struct recorder *recorder, uint64_t now_ns)
{
    if (recorder->scribe.full_segment == recorder->segment) {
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
    begin_segment(recorder);
    recorder->spans_since_flush = 0;
    if (keep_from_ns)
        recorder->spans_in_result = 0;
    recorder_submit(recorder);
}

void recorder_restart_segment(struct recorder *recorder, uint64_t now_ns)
{
    add_entry(recorder, (struct entry){ENTRY_RESTART_SEGMENT, .time_ns = now_ns});
    begin_segment(recorder);
    recorder_submit(recorder);
}

void recorder_next_result(struct recorder *recorder, uint64_t now_ns, const char *dir,
                          const char *obsolete_dir)
{
    add_entry(recorder,
              (struct entry){ENTRY_NEXT_RESULT, .time_ns = now_ns, .text = string_copy(dir)});
    if (obsolete_dir)
        add_entry(recorder, (struct entry){ENTRY_REMOVE_RESULT, .text = string_copy(obsolete_dir)});
    begin_segment(recorder);
    recorder->results++;
    recorder->spans_in_result = 0;
}

void recorder_begin_snapshot(struct recorder *recorder, const char *dir)
{
    recorder->scribe.snapshot_is_over = false;
    add_entry(recorder, (struct entry){ENTRY_SNAPSHOT, .text = string_copy(dir)});
    recorder_submit(recorder);
}

bool recorder_end_snapshot(struct recorder *recorder, struct error *error)
{
    if (!recorder->scribe.snapshot_is_over)
        return false;
    *error = recorder->scribe.snapshot_error;
    return true;
}

uint64_t recorder_stored_bytes(const struct recorder *recorder)
{
    return recorder->scribe.written_results == recorder->results ? recorder->scribe.stored_bytes
                                                                 : 0;
}
