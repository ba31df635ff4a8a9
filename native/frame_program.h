/*
 * Rewrites one FDE as a tiny .eh_frame of its own, which is all that libunwind ever sees of a file.
 * That lets its remote API run entries from .debug_frame, and keeps from it what it would trust:
 * version 1.6 indexes arrays by a file's register numbers, asserts that the CFA has a rule, and
 * loops or divides as an expression tells it to.
 */
#pragma once

#include "common/buffer.h"
#include "native/frame_index.h"

/* A program opens with a search table of one entry, relative to the FDE's start and to itself. */
enum {
    FRAME_PROGRAM_TABLE_SIZE = 8
};

/* Fills an empty buffer with whole words. False if the entry is damaged or unsafe to run. */
bool frame_program_build(const struct frame_entry *entry, struct buffer *program);
