/* The options by which -report, -export and -view choose samples and rewrite their stacks. */
#pragma once

#include "cli/arguments.h"
#include "report/query.h"

/* All but `-group-by`, which each action explains in its own words. */
extern const struct cli_option report_query_options[];
extern const struct choices group_key_choices;

/*
 * Reads those and `-group-by`. `user` names the report or export, which can be grouped by the
 * KEY_BITs in `allowed`. The query needs query_deinit() even after a failure.
 */
bool report_query_read(const struct arguments *arguments, const char *user, unsigned allowed,
                       struct query *query, struct error *error);
