#pragma once

#include <stdbool.h>

/* The width in columns, or 0 if `fd` is not a terminal. */
int terminal_width(int fd);

/* Whether `fd` is a terminal that understands escape sequences. */
bool terminal_is_capable(int fd);
/* The same, unless the user has set NO_COLOR. */
bool terminal_wants_colour(int fd);

/* Prints a term and its description on stdout in two columns, wrapped to fit. */
void terminal_print_definition(int indent, const char *term, const char *description);
