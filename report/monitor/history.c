#include "report/monitor/history.h"

#include <math.h>

#include "common/array.h"
#include "common/hash.h"
#include "common/map.h"

struct series {
    const struct system_metric *metric;
    char *subject;
    uint64_t last_number;         /* of the last sample that had it */
    float values[HISTORY_LENGTH]; /* by sample number, as a ring */
};

struct history {
    uint64_t count; /* of all samples ever */
    uint64_t unix_ms[HISTORY_LENGTH];
    ARRAY(struct series *) series; /* in order of arrival */
    struct map by_key;
};

static uint64_t key_of(const struct system_metric *metric, const char *subject)
{
    return hash_word(hash_bytes(subject, strlen(subject)) ^ (uintptr_t)metric);
}

struct history *history_create(void)
{
    return NEW(struct history);
}

static void remove_series(struct history *history, size_t index)
{
    struct series *series = history->series.items[index];
    map_remove(&history->by_key, key_of(series->metric, series->subject));
    array_splice(&history->series, index, 1, 0);
    free(series->subject);
    free(series);
}

void history_destroy(struct history *history)
{
    while (history->series.count)
        remove_series(history, history->series.count - 1);
    array_deinit(&history->series);
    map_deinit(&history->by_key);
    free(history);
}

static bool make_room(struct history *history)
{
    if (history->series.count < HISTORY_MAX_SERIES)
        return true;
    struct series **all = history->series.items;
    size_t stalest = 0;
    for (size_t i = 1; i < history->series.count; i++)
        if (all[i]->last_number < all[stalest]->last_number)
            stalest = i;
    if (all[stalest]->last_number + 1 >= history->count)
        return false;
    remove_series(history, stalest);
    return true;
}

static struct series *series_of(struct history *history, const struct system_reading *reading)
{
    uint64_t key = key_of(reading->metric, reading->subject);
    struct series *series = map_get(&history->by_key, key);
    if (series || !make_room(history))
        return series;
    series = NEW(struct series);
    series->metric = reading->metric;
    series->subject = string_copy(reading->subject);
    for (size_t i = 0; i < HISTORY_LENGTH; i++)
        series->values[i] = NAN;
    map_put(&history->by_key, key, series);
    array_push(&history->series, series);
    return series;
}

void history_add(struct history *history, uint64_t unix_ms, const struct system_readings *readings)
{
    size_t slot = history->count % HISTORY_LENGTH;
    history->unix_ms[slot] = unix_ms;
    for (size_t i = history->series.count; i-- > 0;) {
        history->series.items[i]->values[slot] = NAN;
        if (history->count - history->series.items[i]->last_number >= HISTORY_LENGTH)
            remove_series(history, i);
    }
    array_for_each(reading, readings) {
        struct series *series = series_of(history, reading);
        if (series) {
            series->values[slot] = (float)reading->value;
            series->last_number = history->count;
        }
    }
    history->count++;
}

static json_t *value_json(double value)
{
    if (isnan(value))
        return json_null();
    return json_real(value < 1000 ? round(value * 100) / 100 : round(value));
}

json_t *history_page(const struct history *history, uint64_t from)
{
    uint64_t oldest = history->count - MIN(history->count, (uint64_t)HISTORY_LENGTH);
    uint64_t first = MIN(MAX(from, oldest), history->count);
    uint64_t next = MIN(first + HISTORY_PAGE, history->count);

    json_t *times = json_array(), *all = json_array();
    for (uint64_t number = first; number < next; number++)
        json_array_append_new(times, json_integer(history->unix_ms[number % HISTORY_LENGTH]));
    array_for_each(item, &history->series) {
        const struct series *series = *item;
        uint64_t end = MIN(next, series->last_number + 1), number = first;
        while (number < end && isnan(series->values[number % HISTORY_LENGTH]))
            number++;
        if (number >= end)
            continue;
        json_t *values = json_array();
        for (number = first; number < end; number++)
            json_array_append_new(values, value_json(series->values[number % HISTORY_LENGTH]));
        json_array_append_new(all, json_pack("{ss ss so}", "metric", series->metric->name,
                                             "subject", series->subject, "values", values));
    }
    return json_pack("{sI sI sb so so}", "first", (json_int_t)first, "next", (json_int_t)next,
                     "more", next < history->count, "times", times, "series", all);
}
