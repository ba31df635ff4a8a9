/* Makes a result from another tool's file. The reader of each format fills it through these. */
#pragma once

#include "common/array.h"
#include "common/cursor.h"
#include "result/import_budget.h"
#include "result/writer.h"

#define FACT_IMPORT_FORMAT "import.format"
#define ANALYSIS_IMPORT "import"
/* The metric of a file that does not say what a sample stands for. */
#define METRIC_SAMPLES "samples"

/* A marker between two frames, where a chain of frame pointers has skipped at least one. */
#define FUNCTION_MISSING_CALLERS "[missing callers]"

enum {
    MAX_IMPORTED_DEPTH = 1 << 17
};

struct import_request {
    const char *dir;                /* made by result_directory_create() */
    uint64_t modified_unix_ns;      /* of the file */
    const char *metric;             /* what bare numbers stand for; or NULL */
    const char *const *search_dirs; /* NULL-terminated, or NULL */
    size_t stored_size;             /* of the file, if it has been unpacked */
};

struct import {
    struct import_request request;
    struct result_writer *writer;
    struct import_budget budget;
    ARRAY(char *) warnings;
    uint64_t end_us;
    uint64_t row_count;
    uint64_t total_weight;
    uint64_t event_count;
    size_t label_count;
    uint32_t last_thread;
    bool has_cut_names;
    uint32_t truncated_frame, broken_frame;
};

struct import_format {
    const char *name;
    /* Judges by the first bytes, so that a file which was cut short is still known. */
    bool (*recognises)(struct cursor bytes);
    /* Calls import_begin() before it adds anything. */
    bool (*read)(struct cursor bytes, struct import *import, struct error *error);
};

/* Reads the bytes and closes the result. After a failure the caller removes the directory. */
bool import_run(struct import *import, const struct import_format *format, struct cursor bytes,
                struct error *error);
void import_deinit(struct import *import);

/* `anchor_unix_ns` is 0 if the file does not say when it starts. */
bool import_begin(struct import *import, uint64_t anchor_unix_ns, struct error *error);
void import_warn(struct import *import, const char *format, ...) PRINTF_LIKE(2);
/* Says that `what` ends before it should, and returns false. */
bool import_cut_short(struct error *error, const char *what, size_t file_size);

/* Fails once the budget is spent, or a table is too long. import_sample() calls it. */
bool import_check(struct import *import, struct error *error);

/* As the writer's functions, but counted in the budget. */
uint32_t import_string(struct import *import, const char *text);
uint32_t import_row(struct import *import, enum table_id table, const void *row);

void import_label(struct import *import, const char *key, const char *value);
/* The first one is the default of reports. */
uint32_t import_metric(struct import *import, const char *name, const char *unit);
/* Names may be NULL, here and below. */
uint32_t import_process(struct import *import, struct process_row process, const char *name);
uint32_t import_thread(struct import *import, struct thread_row thread, const char *name,
                       bool is_in_jvm);

/* Only the name is needed. The names of markers make markers, whatever the kind. */
struct imported_frame {
    enum function_kind kind;
    const char *name;
    const char *full_name;
    const char *file;
    const char *module; /* a path or a name; that of Java code and stubs is implied */
    uint64_t start_address;
    struct frame_row row; /* without its ids, but that of import_function() if it is known */
};

/* For a reader to remember, so that the names are read once for all frames of a function. */
uint32_t import_function(struct import *import, const struct imported_frame *frame);
uint32_t import_frame(struct import *import, const struct imported_frame *frame);

/* Grows from its root. All zeroes is empty. */
struct imported_stack {
    uint32_t id;
    uint32_t depth;
    uint32_t flags; /* SAMPLE_BITs */
};

void import_push(struct import *import, struct imported_stack *stack, uint32_t frame);
/* Gives the sample its stack and flags. One without weight is left out. */
bool import_sample(struct import *import, struct sample_row sample, struct imported_stack stack,
                   struct error *error);
