/* What a `java` command runs, by the launcher's rules for its arguments. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/buffer.h"

/*
 * The main class, jar or source file as it was given, or NULL. Free it. `command_line` holds
 * NUL-terminated words, and its @files are looked for as the process `pid` sees them.
 */
char *java_main_find(pid_t pid, const struct buffer *command_line);

bool java_main_matches(const char *main_name, const char *wanted);
