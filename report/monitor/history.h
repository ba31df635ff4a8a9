/* The last samples of every series, in bounded memory. One thread at a time may use it. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/system_reading.h"

enum {
    HISTORY_LENGTH = 1800,
    HISTORY_MAX_SERIES = 2048, /* beyond that, the one that has been silent longest makes room */
    HISTORY_PAGE = 200,
};

struct history;

struct history *history_create(void);
void history_destroy(struct history *history);

void history_add(struct history *history, uint64_t unix_ms, const struct system_readings *readings);

/*
 * Up to HISTORY_PAGE samples from number `from` on, or from the oldest that is kept:
 * {first, next, more, times, series: [{metric, subject, values}]}. A null value is a gap.
 */
json_t *history_page(const struct history *history, uint64_t from);
