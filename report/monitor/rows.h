/* Readings as CSV (RFC 4180): a row for each, since their subjects come and go. */
#pragma once

#include <stdint.h>

#include "common/buffer.h"
#include "common/system_reading.h"

#define ROWS_HEADER "Time,Metric,Value,Unit\r\n"

void rows_append(struct buffer *out, uint64_t unix_ms, const struct system_readings *readings);
