/* The options that name a report's columns: -column, -sort-asc and -sort-desc. */
#pragma once

#include "cli/arguments.h"
#include "report/report.h"

bool report_is_sorted(const struct arguments *arguments);
/* Whether one of them has the value `?`. */
bool report_columns_are_wanted(const struct arguments *arguments);
void report_columns_print(const struct table *table);

/* Sorts the table, and leaves the chosen columns. */
bool report_columns_apply(const struct arguments *arguments, struct table *table,
                          struct error *error);
