/* Turns the entries of the recorder's queue into rows and files. Internal to the recorder. */
#pragma once

#include <stdatomic.h>

#include "collector/record/code_keeper.h"
#include "collector/record/frame_namer.h"
#include "collector/record/recorder.h"

enum entry_type {
    ENTRY_SAMPLE,
    ENTRY_THREAD_NAME,
    ENTRY_FACT,
    ENTRY_COUNT,
    ENTRY_SPAN,
    ENTRY_READING,

    ENTRY_FLUSH,
    ENTRY_NEXT_SEGMENT,
    ENTRY_RESTART_SEGMENT,
    ENTRY_NEXT_RESULT,
    ENTRY_REMOVE_RESULT,
    ENTRY_SNAPSHOT,
};

struct entry {
    enum entry_type type;
    struct subject subject;
    uint64_t time_ns;
    uint64_t amount; /* a count, or a second time */
    uint32_t kind;   /* of a thread or a span */
    struct measure measure;
    struct subject peer;
    uint32_t cpu;
    uint32_t flags;
    struct stack_news stack; /* its frames are the next of the batch's */
    const char *key;
    char *text; /* a name, a task or a path; for a fact the key, and the value after its NUL */
    char *object;
};

struct scribe {
    /* Any thread may read these. */
    _Atomic uint64_t stored_bytes;
    _Atomic uint64_t written_results;
    atomic_bool snapshot_is_over;
    struct error snapshot_error;
    _Atomic uint64_t full_segment;              /* the one whose tables have grown large */
    atomic_size_t living_names, living_threads; /* see recorder_note_living() */

    /* The writing thread's own. */
    struct result_writer *writer;
    struct frame_namer *namer;
    struct code_keeper *code;
    uint64_t flushed_ns;
    uint64_t written_segment;
    uint32_t thread_count;   /* in that segment */
    uint32_t last_metric_id; /* likewise, or 0 */
    struct sample_metric last_metric;
    uint64_t start_ns;
    struct error error;
};

/* Deinitialise it whether this fails or not. */
bool scribe_init(struct scribe *scribe, const char *dir, uint64_t start_ns, struct error *error);
void scribe_deinit(struct scribe *scribe);

/* On failure these two set the scribe's error. */
bool scribe_write(struct scribe *scribe, const struct entry *entry, const struct frame *frames);
bool scribe_close(struct scribe *scribe, uint64_t end_ns);
