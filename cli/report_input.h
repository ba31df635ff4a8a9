/* What -report, -export and -view share: the result that they read. */
#pragma once

#include "cli/arguments.h"
#include "cli/report_query.h"

extern const struct cli_option report_input_options[];

/* Opens the result of `-r`, or else the newest one. With `-merge`, the sum of all `-r`. */
struct result *report_input_open(const struct arguments *arguments, struct error *error);
/* The same for one of several `-r`. */
struct result *report_input_open_at(const struct arguments *arguments, size_t index,
                                    struct error *error);
/* Opens a result, and warns if it was not closed. */
struct result *report_input_open_dir(const char *dir, struct error *error);
