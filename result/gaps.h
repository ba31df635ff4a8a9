/* What an opened result is known to lack. */
#pragma once

#include "result/reader.h"

struct result_gaps {
    size_t unclosed_parts;
    size_t missing_parts; /* that were begun, but have no data or are gone */
};

struct result_gaps result_gaps_of(const struct result *result);
