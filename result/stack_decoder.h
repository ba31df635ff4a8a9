/*
 * Decodes the stacks of one segment, chunk by chunk. They take as long as all other tables
 * together, and need none of them, so a thread works ahead where there are many. Internal to
 * result/.
 */
#pragma once

#include "result/layout.h"

enum {
    /* Room is made for a segment's stacks at once, to save copying; but a file may be lying. */
    MOST_RESERVED_STACKS = 1 << 22
};

struct stack_decoder;

/* Borrows both. */
struct stack_decoder *stack_decoder_create(const struct segment_layout *segment, int fd);
void stack_decoder_destroy(struct stack_decoder *decoder);

/*
 * Replaces `rows` by the stack_rows of the next chunk of stacks, which must exist. They hold the
 * segment's own ids, and their frames are still to be checked.
 */
bool stack_decoder_next(struct stack_decoder *decoder, struct buffer *rows, struct error *error);

/* A bound on the segment's stacks that real ones come close to. */
size_t segment_most_stacks(const struct segment_layout *segment);
