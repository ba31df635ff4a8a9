/* The report of one result minus another. */
#pragma once

#include "report/compare/comparison.h"
#include "report/report.h"

/* `type` must have CAN_COMPARE. The report borrows from both results. */
struct report *difference_create(const struct report_type *type,
                                 const struct comparison *comparison, const struct query *query,
                                 struct error *error);
