/*
 * Chooses the machine code that a result keeps: that of the functions and compilations with the
 * most samples, within a budget. Also stores the loops of sampled Java methods. Runs on the
 * recorder's thread.
 */
#pragma once

#include "collector/record/frame_namer.h"

struct code_keeper;
struct code_keeper *code_keeper_create(void);
/* Before the binaries that it has seen go. */
void code_keeper_destroy(struct code_keeper *keeper);

/* Call whenever the ids of the writer, or the writer itself, are new. */
void code_keeper_begin_segment(struct code_keeper *keeper, struct result_writer *writer);
/* Call after frame_namer_add_stack() has seen the frames, which are the new ones. */
void code_keeper_note_sample(struct code_keeper *keeper, const struct frame *frames, size_t count,
                             uint64_t time_ns);

/* Before a flush: stores what is hot beyond doubt, so that even an unclosed result has it. */
void code_keeper_store_hottest(struct code_keeper *keeper);
/* Before a segment ends or is copied: stores all that the budget allows. */
void code_keeper_store_hot(struct code_keeper *keeper);
