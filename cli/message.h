/*
 * What prof says on stderr: one line each, prefixed `prof:`, in colour on a terminal. The text may
 * hold any bytes; control characters are escaped.
 */
#pragma once

#include "common/error.h"

/* Quiet leaves only warnings and errors. Every action takes `-q`, and main() sets this. */
void message_set_quiet(bool quiet);
bool message_is_quiet(void);

void message_notice(const char *format, ...) PRINTF_LIKE(1);
void message_warning(const char *format, ...) PRINTF_LIKE(1);
void message_error(const struct error *error);
