/*
 * Writes the result on a thread of its own. Naming native code can take seconds for a large debug
 * file, and a disk can stall, while samples must be unwound within milliseconds.
 *
 * One thread calls all of these. What it adds is queued, in order, until recorder_submit(). The
 * names and binaries in queued frames must live until the recorder is idle.
 */
#pragma once

#include "collector/code/frame.h"
#include "collector/raw_sample.h"
#include "common/error.h"
#include "native/debug_folders.h"
#include "native/kernel_symbols.h"

/* A thread; with tid 0 a process; with pid 0 too, the collection as a whole. */
struct subject {
    pid_t pid;
    pid_t tid;
    uint64_t process_start_ns;
    uint64_t thread_start_ns;
};

#define WHOLE_COLLECTION (&(const struct subject){0})

struct recorder;

/* Writes a part of the result `dir` that starts at `start_ns`, on the monotonic clock. */
struct recorder *recorder_create(const char *dir, uint64_t start_ns, struct error *error);
/* Before the first sample: where else debug files may be. Borrows `folders`, which may be NULL. */
void recorder_search_also(struct recorder *recorder, const struct debug_folders *folders);
/* Likewise: takes over the kernel's symbols, which it would otherwise read when it needs them. */
void recorder_adopt_kernel_symbols(struct recorder *recorder, struct kernel_symbols *symbols);
/* Names or binaries have been freed, so others may come at their addresses. */
void recorder_forget_frames(struct recorder *recorder);
/* Closes the part at `end_ns`, once all is written, and frees the recorder. */
bool recorder_finish(struct recorder *recorder, uint64_t end_ns, struct error *error);

struct unwound_sample {
    const struct raw_sample *raw;
    const struct frame_list *stack;
    uint32_t flags;
    const char *task;           /* or NULL */
    const struct subject *peer; /* a thread of the same process, or NULL */
};

/* False if the queue is full, and the sample dropped. */
bool recorder_add_sample(struct recorder *recorder, const struct subject *thread,
                         const struct unwound_sample *sample);
/* One point of a system time series. `subject` is the CPU, device or interface, or NULL. */
void recorder_add_reading(struct recorder *recorder, struct sample_metric metric,
                          const char *subject, uint64_t value, uint64_t time_ns);
void recorder_add_span(struct recorder *recorder, const struct subject *subject,
                       enum span_kind kind, const char *name, uint64_t start_ns, uint64_t end_ns);
void recorder_add_thread_name(struct recorder *recorder, const struct subject *thread,
                              const char *name, enum thread_kind kind);

void recorder_add_fact(struct recorder *recorder, const struct subject *subject, const char *key,
                       const char *value);
/* The key must be a string constant. */
void recorder_add_count(struct recorder *recorder, const char *key, uint64_t amount,
                        uint64_t time_ns);

/* How many code names and threads there are now. Rows of many more than that end a segment. */
void recorder_note_living(struct recorder *recorder, size_t names, size_t threads);
/* Has all that came before stored on disk. */
void recorder_flush(struct recorder *recorder, uint64_t now_ns);
/* A flush that also begins a segment, and deletes those that ended before `keep_from_ns`. */
void recorder_drop_old(struct recorder *recorder, uint64_t now_ns, uint64_t keep_from_ns);
/* Takes back all since the last segment began, which only a snapshot was meant to have. */
void recorder_restart_segment(struct recorder *recorder, uint64_t now_ns);
/* Closes the result and goes on in `dir`. Then deletes the result `obsolete_dir`, unless NULL. */
void recorder_next_result(struct recorder *recorder, uint64_t now_ns, const char *dir,
                          const char *obsolete_dir);

/* Copies all until the last flush to the result `dir`. One at a time. */
void recorder_begin_snapshot(struct recorder *recorder, const char *dir);
/* False until it is over. The message of `error` is then empty, unless it failed. */
bool recorder_end_snapshot(struct recorder *recorder, struct error *error);

/* Of the current result, as far as it has been written. */
uint64_t recorder_stored_bytes(const struct recorder *recorder);

void recorder_submit(struct recorder *recorder);
bool recorder_is_idle(struct recorder *recorder);
/* After a failure to write, the rest is dropped; recorder_finish() tells why. */
bool recorder_has_failed(const struct recorder *recorder);

/* Changes with each new segment, in which threads and processes must be described again. */
uint64_t recorder_segment(const struct recorder *recorder);
