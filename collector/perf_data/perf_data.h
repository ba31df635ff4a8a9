/* Samples from a file of `perf record`. */
#pragma once

#include "result/import.h"

extern const struct import_format import_perf_data;
