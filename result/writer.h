/*
 * Writes one part of a result. One thread at a time may use a writer.
 *
 * Rows gather in memory until a flush appends them to the current segment. Ids are valid within
 * a segment only: after result_writer_next_segment() everything must be interned again.
 */
#pragma once

#include <stddef.h>

#include "common/cleanup.h"
#include "common/error.h"
#include "result/model.h"

struct result_writer;

/*
 * Adds a part to `dir`, which result_directory_create() made. `anchor_unix_ns` is the wall-clock
 * time from which the part's `time_us` values count.
 */
struct result_writer *result_writer_create(const char *dir, uint64_t anchor_unix_ns,
                                           struct error *error);
/* Without result_writer_close() before it, the part reads as one whose writer died. */
void result_writer_destroy(struct result_writer *writer);
DEFINE_CLEANUP(struct result_writer, result_writer_destroy)

/* Takes any bytes, or NULL for none. */
uint32_t result_writer_string(struct result_writer *writer, const char *text);
/* `row` is the table's struct. Returns its id, in the tables that have ids. */
uint32_t result_writer_add(struct result_writer *writer, enum table_id table, const void *row);
/* The same for several frames, and faster. */
void result_writer_add_frames(struct result_writer *writer, const struct frame_row *rows,
                              size_t count, uint32_t *ids);

/* All zeroes is the root. */
struct written_stack {
    uint32_t id;
    uint32_t hash;
};

/*
 * Puts frames on top of a stack, one after another, and gives each stack that results. It is faster
 * than result_writer_add(), and neither finds the stacks of the other.
 */
void result_writer_add_callees(struct result_writer *writer, struct written_stack stack,
                               const uint32_t *frames, size_t count, struct written_stack *stacks);

void result_writer_fact(struct result_writer *writer, uint32_t process, const char *key,
                        const char *value);

/* Each of these stores all rows so far, and that the part lasts at least until `now_us`. */
bool result_writer_flush(struct result_writer *writer, uint64_t now_us, struct error *error);
/* Facts about the part are carried over into the new segment. */
bool result_writer_next_segment(struct result_writer *writer, uint64_t now_us, struct error *error);
/* The same, but all that the current segment holds is taken back. */
bool result_writer_restart_segment(struct result_writer *writer, uint64_t now_us,
                                   struct error *error);
bool result_writer_close(struct result_writer *writer, uint64_t now_us, struct error *error);

/* Makes a closed copy of the part, as of its last flush, in the result `dir`. */
bool result_writer_snapshot(struct result_writer *writer, const char *dir, struct error *error);

/* Deletes the segments that ended before `time_us`. */
void result_writer_drop_before(struct result_writer *writer, uint64_t time_us);

uint64_t result_writer_stored_bytes(const struct result_writer *writer);
/* Roughly the memory that a new segment would release. */
size_t result_writer_table_bytes(const struct result_writer *writer);
