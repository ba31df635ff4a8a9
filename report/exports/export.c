#include "report/exports/export.h"

static const struct export_format *const formats[] = {&export_collapsed, &export_jfr,
                                                      &export_pprof,     &export_speedscope,
                                                      &export_callgrind, &export_trace};

const struct export_format *export_format_at(size_t index)
{
    return index < COUNT_OF(formats) ? formats[index] : NULL;
}
