/* The last samples of every series, in bounded memory. One thread at a time may use it. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/system_reading.h"

enum {
    HISTORY_LENGTH = 1800,
    HISTORY_PAGE = 200,
};

struct history;

struct history *history_create(void);
void history_destroy(struct history *history);

void history_add(struct history *history, uint64_t unix_ms, const struct system_readings *readings);

/*
 * Up to HISTORY_PAGE samples from number `from` on, or from the oldest that is kept:
 * {first, next, more, times, series: [{metric, subject, values}]}. A value that is null, or past
 * the end of its array, is a gap.
 */
json_t *history_page(const struct history *history, uint64_t from);
