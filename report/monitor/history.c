/* Kept by sample rather than by series, so that a process that is seen once costs little. */
#include "report/monitor/history.h"

#include <math.h>

#include "common/array.h"
#include "common/hash.h"
#include "common/map.h"

struct series {
    const struct system_metric *metric;
    uint64_t last_number; /* of the last sample that has it */
    char subject[];
};

struct sample {
    uint64_t unix_ms;
    size_t count, capacity;
    struct series **series;
    float *values;
};

struct history {
    uint64_t count;                        /* of all samples ever */
    struct sample samples[HISTORY_LENGTH]; /* by number, as a ring */
    struct map series;
};

static uint64_t key_of(const struct system_metric *metric, const char *subject)
{
    return hash_word(hash_bytes(subject, strlen(subject)) ^ (uintptr_t)metric);
}

struct history *history_create(void)
{
    return NEW(struct history);
}

void history_destroy(struct history *history)
{
    for (size_t i = 0; i < HISTORY_LENGTH; i++) {
        free(history->samples[i].series);
        free(history->samples[i].values);
    }
    map_deinit_values(&history->series);
    free(history);
}

static void forget_oldest(struct history *history, struct sample *oldest)
{
    for (size_t i = 0; i < oldest->count; i++) {
        const struct series *series = oldest->series[i];
        if (series->last_number + HISTORY_LENGTH == history->count)
            free(map_remove(&history->series, key_of(series->metric, series->subject)));
    }
    oldest->count = 0;
}

/* With room to spare, so that each lap of the ring reuses the memory of the one before. */
static void reserve(struct sample *sample, size_t count)
{
    if (count <= sample->capacity)
        return;
    sample->capacity = count + count / 2;
    sample->series = alloc_resize(sample->series, sample->capacity, sizeof(*sample->series));
    sample->values = alloc_resize(sample->values, sample->capacity, sizeof(*sample->values));
}

/* NULL if this sample has it already, as it may when two containers share a name. */
static struct series *claim_series(struct history *history, const struct system_reading *reading)
{
    uint64_t key = key_of(reading->metric, reading->subject);
    struct series *series = map_get(&history->series, key);
    if (series && series->last_number == history->count)
        return NULL;
    if (!series) {
        size_t size = strlen(reading->subject) + 1;
        series = alloc_zeroed(1, sizeof(*series) + size);
        series->metric = reading->metric;
        memcpy(series->subject, reading->subject, size);
        map_put(&history->series, key, series);
    }
    series->last_number = history->count;
    return series;
}

void history_add(struct history *history, uint64_t unix_ms, const struct system_readings *readings)
{
    struct sample *sample = &history->samples[history->count % HISTORY_LENGTH];
    forget_oldest(history, sample);
    reserve(sample, readings->count);
    sample->unix_ms = unix_ms;
    array_for_each(reading, readings)
        if ((sample->series[sample->count] = claim_series(history, reading)))
            sample->values[sample->count++] = (float)reading->value;
    history->count++;
}

/* `listed` maps each series that is in `list` to its array of values. */
static void add_to_page(json_t *list, struct map *listed, const struct sample *sample, size_t index)
{
    for (size_t i = 0; i < sample->count; i++) {
        const struct series *series = sample->series[i];
        json_t *values = map_get(listed, (uintptr_t)series);
        if (!values) {
            map_put(listed, (uintptr_t)series, values = json_array());
            json_array_append_new(list, json_pack("{ss ss so}", "metric", series->metric->name,
                                                  "subject", series->subject, "values", values));
        }
        for (size_t size = json_array_size(values); size < index; size++)
            json_array_append_new(values, json_null());
        double value = sample->values[i];
        json_array_append_new(values,
                              json_real(value < 1000 ? round(value * 100) / 100 : round(value)));
    }
}

json_t *history_page(const struct history *history, uint64_t from)
{
    uint64_t oldest = history->count - MIN(history->count, (uint64_t)HISTORY_LENGTH);
    uint64_t first = MIN(MAX(from, oldest), history->count);
    uint64_t next = MIN(first + HISTORY_PAGE, history->count);

    json_t *times = json_array(), *list = json_array();
    struct map listed = {0};
    for (uint64_t number = first; number < next; number++) {
        const struct sample *sample = &history->samples[number % HISTORY_LENGTH];
        json_array_append_new(times, json_integer((json_int_t)sample->unix_ms));
        add_to_page(list, &listed, sample, number - first);
    }
    map_deinit(&listed);
    return json_pack("{sI sI sb so so}", "first", (json_int_t)first, "next", (json_int_t)next,
                     "more", next < history->count, "times", times, "series", list);
}
