/* What -report and -export share: the result that they read, and the query. */
#pragma once

#include "cli/arguments.h"
#include "report/query.h"

extern const struct cli_option report_input_options[];
extern const struct choices group_key_choices;

/* Opens the result of `-r`, or else the newest one. */
struct result *report_input_open(const struct arguments *arguments, struct error *error);
/* Opens a result, and warns if it was not closed. */
struct result *report_input_open_dir(const char *dir, struct error *error);

/* Reads `-group-by`. `user` names the report or export, which takes the KEY_BITs in `allowed`. */
bool report_input_grouping(const struct arguments *arguments, const char *user, unsigned allowed,
                           struct grouping *grouping, struct error *error);
