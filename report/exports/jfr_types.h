/* The types that an exported recording declares, and how JFR encodes values. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

/* jfr_types.c lists the fields of each, in the order in which they must be written. */
enum jfr_type_id {
    JFR_TYPE_METADATA,
    JFR_TYPE_CONSTANTS,

    JFR_TYPE_BOOLEAN = 4,
    JFR_TYPE_INT,
    JFR_TYPE_LONG,
    JFR_TYPE_STRING,
    JFR_TYPE_SYMBOL,
    JFR_TYPE_PACKAGE,
    JFR_TYPE_CLASS_LOADER,
    JFR_TYPE_CLASS,
    JFR_TYPE_METHOD,
    JFR_TYPE_FRAME_TYPE,
    JFR_TYPE_FRAME,
    JFR_TYPE_STACK,
    JFR_TYPE_THREAD,
    JFR_TYPE_THREAD_STATE,

    JFR_FIRST_ANNOTATION,
    JFR_TYPE_LABEL = JFR_FIRST_ANNOTATION,
    JFR_TYPE_CATEGORY,
    JFR_TYPE_CONTENT_TYPE,
    JFR_TYPE_TIMESTAMP,
    JFR_TYPE_TIMESPAN,
    JFR_TYPE_DATA_AMOUNT,

    JFR_FIRST_EVENT,
    JFR_EXECUTION_SAMPLE = JFR_FIRST_EVENT,
    JFR_MONITOR_ENTER,
    JFR_THREAD_PARK,
    JFR_THREAD_SLEEP,
    JFR_ALLOCATION_SAMPLE,
    JFR_LIVE_OBJECT,
    JFR_FILE_READ,
    JFR_FILE_WRITE,
    JFR_SETTING,
    JFR_TASK,
    JFR_MARK,
    JFR_LABEL,
    JFR_TYPE_COUNT,
};

void jfr_put_number(struct buffer *out, uint64_t value);
void jfr_put_string(struct buffer *out, const char *text);
/* Appends an event with these fields, and leaves `fields` empty. */
void jfr_put_event(struct buffer *out, enum jfr_type_id type, struct buffer *fields);
void jfr_put_metadata(struct buffer *out);

#define JFR_PUT_NUMBERS(out, ...)                                                                  \
    jfr_put_numbers(out, (const uint64_t[]){__VA_ARGS__},                                          \
                    COUNT_OF(((const uint64_t[]){__VA_ARGS__})))
void jfr_put_numbers(struct buffer *out, const uint64_t *values, size_t count);
