/* The formats that need nothing but their own bytes. perf.data is in collector/perf_data/. */
#pragma once

#include "result/import.h"

extern const struct import_format import_jfr;
extern const struct import_format import_pprof;
extern const struct import_format import_collapsed;

/* Says what bytes that no format recognises look like, and returns false. */
bool import_refuse_foreign(struct cursor bytes, struct error *error);
