/* Prints reports. */
#pragma once

#include "common/error.h"
#include "report/formats/format.h"

/* `path` is NULL for stdout, and `csv_delimiter` for the format's own. */
bool print_report(const struct report *report, const struct format *format,
                  const char *csv_delimiter, const char *path, struct error *error);

/* Prints a result's summary as text on stdout. */
bool print_summary(const char *result_dir, struct error *error);
