/* For the fuzz target of results. */
#pragma once

#include "common/cursor.h"
#include "result/reader.h"

/*
 * Each fills the result `dir` from a run of records, which start with a byte for their kind.
 * Chunks get a valid frame and checksum and nothing else, to try the reader. Rows are put into
 * range and go through the writer, so that every input reaches the reports.
 */
void fuzz_write_chunks(const char *dir, struct cursor in);
void fuzz_write_rows(const char *dir, struct cursor in);

enum report_action {
    ACTION_REPORT,
    ACTION_DIFFERENCE,
    ACTION_LISTING,
    ACTION_EXPORT,
    ACTION_SERVE,
    ACTION_PAGE,
    ACTION_COUNT,
};

struct report_choice {
    uint8_t action; /* plus ACTION_COUNT times the index of the report or export */
    uint8_t format, modes, keys[2], number;
};

/* Runs one report, export or visit to the viewer. */
void fuzz_report(const struct result *result, struct report_choice choice);
