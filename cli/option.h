#pragma once

#include <stdbool.h>

#include "cli/choices.h"

/* One row of an option table. A table ends with a row of zeroes. */
struct cli_option {
    const char *name;       /* without the dash */
    const char *short_name; /* may be NULL */
    const char *argument;   /* its placeholder in the help; NULL makes a switch, which has `-no-` */
    const char *help;       /* whole sentences; the help wraps them */
    /* Optional. Shown by the help and by `-name=?`; the action checks the value itself. */
    const struct choices *choices;
    const char *usual_values; /* optional, for completion: some of an open set, with spaces */
    bool is_repeatable;       /* otherwise the last one given counts */
    bool is_default_on;       /* a switch that the help shows as `-[no-]name` */
    bool is_hidden; /* for prof's own use: not in the help, and only known by its full name */
};
