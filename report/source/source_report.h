/* What `-source-object` prints in the place of `hotspots`. */
#pragma once

#include "report/report.h"

/* Lists the source of the query's `source_object`; grouped by address, its assembly. */
extern const struct report_type report_source_object;
