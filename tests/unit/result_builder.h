/* Makes results with known contents, and prints their reports into strings. */
#pragma once

#include "common/clock.h"
#include "report/formats/format.h"
#include "result/writer.h"

struct result_builder {
    char *dir;
    struct result_writer *writer;
    struct result *result;  /* once finished */
    uint32_t process;       /* of the threads to come */
    uint32_t thread;        /* of the samples to come */
    uint32_t flags;         /* of the samples to come */
    const char *task;       /* of the samples to come; may be NULL */
    const char *metric;     /* of the samples to come; NULL for CPU time */
    const char *unit;       /* of that metric; NULL for nanoseconds */
    struct sample_row like; /* their other fields */
    struct sink output;
};

struct code {
    const char *name;
    const char *full_name;
    const char *file;
    const char *line_file;
    const char *module; /* its path; a Java frame's module follows from its tier */
    uint64_t start_address;
    uint64_t address;
    enum function_kind kind;
    enum tier tier;
    uint32_t line;
    bool is_inlined;
};

/* `dir` is NULL for a temporary one. */
struct result_builder builder_start(const char *dir);
/* Leaves the part as it is, closed or not, and starts another. */
void builder_next_part(struct result_builder *builder);
/* Deletes the result too. */
void builder_deinit(struct result_builder *builder);

uint32_t builder_process(struct result_builder *builder, uint32_t pid, const char *name);
uint32_t builder_thread(struct result_builder *builder, uint32_t tid, const char *name,
                        enum thread_kind kind);
uint32_t builder_frame(struct result_builder *builder, struct code code);
/* The frames go from the root to the leaf. */
void builder_sample(struct result_builder *builder, uint64_t weight_ns, const uint32_t *frames,
                    size_t count);
void builder_count(struct result_builder *builder, const char *key, uint64_t amount);
/* Closes the result and opens it for reading. */
void builder_finish(struct result_builder *builder, uint64_t elapsed_us);

#define BUILDER CLEANUP(builder_deinit) struct result_builder
#define FRAME(builder, ...) builder_frame(builder, (struct code){__VA_ARGS__})
#define SAMPLE(builder, ms, ...)                                                                   \
    builder_sample(builder, NS_PER_MS *(ms), (uint32_t[]){__VA_ARGS__},                            \
                   COUNT_OF(((uint32_t[]){__VA_ARGS__})))

/* From options such as "filter thread=main|inline-mode off", but not `metric`. */
struct query query_of(const char *options);

/* These texts last until the next call. */
const char *builder_print(struct result_builder *builder, const struct report_type *type,
                          struct query query, const struct format *format,
                          struct format_options options);
const char *builder_collapse(struct result_builder *builder, struct query query);

/* The cell under a column's id; it must be there. */
struct cell cell_at(const struct table *table, size_t row, const char *column_id);
