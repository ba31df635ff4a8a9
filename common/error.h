/*
 * A failure, in words for the user. The caller owns the struct, usually on its stack and zeroed.
 * The setters return false, so that a failing function can `return error_set(...)`.
 */
#pragma once

#include <stdbool.h>

#include "common/macros.h"

struct error {
    char message[1024]; /* what failed, on what, and why */
    char hint[512];     /* what to do about it; may be empty */
    int system_code;    /* the errno behind it, or 0 */
    bool is_usage;      /* the request was wrong, as opposed to prof failing at it */
};

bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);
bool error_usage(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Appends the text of the current errno. */
bool error_system(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* These two add to an error that is already set. */
bool error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);
bool error_hint(struct error *error, const char *format, ...) PRINTF_LIKE(2);
