/* Fields say in words what a row is about: its function, module, thread and so on. */
#pragma once

#include "report/naming.h"
#include "report/source_finder.h"
#include "report/table.h"
#include "result/reader.h"

enum field {
    FIELD_NONE,
    FIELD_FUNCTION,
    FIELD_FUNCTION_LABEL, /* the full name where the short one is ambiguous */
    FIELD_FULL_NAME,
    FIELD_KIND,
    FIELD_FILE,
    FIELD_PATH,
    FIELD_START_ADDRESS,
    FIELD_MODULE,
    FIELD_MODULE_PATH,
    FIELD_LINE,
    FIELD_LINE_LABEL, /* file:line */
    FIELD_LINE_FILE,
    FIELD_LINE_PATH,
    FIELD_TIER,
    FIELD_CLASS,
    FIELD_PACKAGE,
    FIELD_SOURCE_FILE, /* of the line, and never empty */
    FIELD_SOURCE_NAME, /* the same without its folders */
    FIELD_ADDRESS,
    FIELD_THREAD,
    FIELD_THREAD_NAME,
    FIELD_TID,
    FIELD_THREAD_KIND,
    FIELD_PROCESS,
    FIELD_PID,
    FIELD_CONTAINER,
    FIELD_RANK,
    FIELD_TASK,
    FIELD_CPU,
    FIELD_CPU_NUMBER,
    FIELD_SYNC_OBJECT,
    FIELD_OBJECT_TYPE,
    FIELD_IO_FILE,
    FIELD_WAIT_KIND,
    FIELD_HOLDER,
    FIELD_HOLDER_NAME,
    FIELD_HOLDER_TID,
    FIELD_COUNT,
};

#define NO_TASK "[Outside any task]"

/* What a sample has besides its stack and thread. See struct sample_row. */
struct traits {
    uint32_t task;
    uint32_t cpu;
    uint32_t object;
    uint32_t wait;
    uint32_t peer;
};

/* A frame, a thread and traits that stand for all those of a row. */
struct subject {
    uint32_t frame;
    uint32_t thread;
    struct traits traits;
};

struct describer {
    const struct result *result;
    struct source_finder *sources; /* NULL if paths are not wanted */
    struct string_table texts;     /* those made up for cells */
    bool *is_overloaded;           /* by the id of a name */
    size_t name_count;             /* modes may add more */
};

void describer_init(struct describer *describer, const struct result *result);
void describer_deinit(struct describer *describer);
/* These texts live as long as the describer. */
const char *describer_keep(struct describer *describer, const char *text);
const char *describer_format(struct describer *describer, const char *format, ...) PRINTF_LIKE(2);

struct column field_column(enum field field);
struct cell field_cell(struct describer *describer, enum field field, struct subject subject);
