#include "report/events.h"

#include <math.h>

#include "common/text.h"
#include "result/vocabulary.h"

enum {
    ENOUGH_SAMPLES = 20
};

const struct rate rates[RATE_COUNT] = {
    {"cpi-rate", "CPI Rate", EVENT_INSTRUCTIONS, {EVENT_CYCLES}, .type = CELL_DECIMAL},
    {"cache-miss-rate",
     "Cache Miss Rate",
     EVENT_CACHE_REFERENCES,
     {EVENT_CACHE_MISSES},
     .type = CELL_PERCENT},
    {"branch-mispredict-rate",
     "Branch Mispredict Rate",
     EVENT_BRANCHES,
     {EVENT_BRANCH_MISSES},
     .type = CELL_PERCENT},
    {"retiring", "Retiring", EVENT_SLOTS, {EVENT_RETIRING}, .type = CELL_PERCENT},
    {"front-end-bound", "Front-End Bound", EVENT_SLOTS, {EVENT_FRONT_END}, .type = CELL_PERCENT},
    {"back-end-bound", "Back-End Bound", EVENT_SLOTS, {EVENT_BACK_END}, .type = CELL_PERCENT},
    {"bad-speculation",
     "Bad Speculation",
     EVENT_SLOTS,
     {EVENT_RETIRING, EVENT_FRONT_END, EVENT_BACK_END},
     CELL_PERCENT,
     .is_remainder = true},
};

static uint64_t find_period(const struct result *result, const char *name)
{
    const char *configured = result_fact(result, 0, FACT_EVENTS);
    AUTO_FREE char *list = string_format(",%s", configured ? configured : "");
    AUTO_FREE char *start = string_format(",%s" EVENT_PERIOD_MARK, name);
    const char *found = strstr(list, start);
    return found ? strtoull(found + strlen(start), NULL, 10) : 0;
}

struct event_list event_list_of(const struct result *result)
{
    struct event_list events = {0};
    CLEANUP(metric_list_deinit) struct metric_list metrics = metric_list_of(result);
    array_for_each(metric, &metrics) {
        AUTO_FREE char *key = string_format(FACT_COUNTED_PREFIX "%s", metric->name);
        if (metric->is_event)
            array_push(&events, (struct event){*metric, find_period(result, metric->name),
                                               result_fact(result, 0, key)});
    }
    return events;
}

void event_list_deinit(struct event_list *events)
{
    array_deinit(events);
}

static bool was_counted(const struct event *event)
{
    return !event->counted_percent || !text_equals(event->counted_percent, "0");
}

struct cell event_cell(const struct event *event, uint64_t weight)
{
    return weight || was_counted(event) ? metric_cell(&event->metric, weight) : EMPTY_CELL;
}

static const struct event *find_event(const struct event_list *events, const char *name)
{
    array_for_each(event, events)
        if (text_equals(event->metric.name, name))
            return event;
    return NULL;
}

bool rate_applies(const struct rate *rate, const struct event_list *events)
{
    for (size_t i = 0; i < COUNT_OF(rate->parts) && rate->parts[i]; i++)
        if (!find_event(events, rate->parts[i]))
            return false;
    return find_event(events, rate->whole);
}

struct cell rate_cell(const struct rate *rate, const struct event_list *events,
                      const uint64_t *weights)
{
    if (!rate_applies(rate, events))
        return EMPTY_CELL;
    const struct event *whole = find_event(events, rate->whole);
    if (!was_counted(whole) ||
        weights[whole - events->items] / ENOUGH_SAMPLES < MAX(whole->period, 1))
        return EMPTY_CELL;

    double ratio = 0;
    for (size_t i = 0; i < COUNT_OF(rate->parts) && rate->parts[i]; i++) {
        const struct event *part = find_event(events, rate->parts[i]);
        if (!was_counted(part))
            return EMPTY_CELL;
        ratio += (double)weights[part - events->items] / (double)weights[whole - events->items];
    }
    if (rate->type != CELL_PERCENT)
        return cell_real(rate->type, ratio);
    /* Each event is sampled by itself, so by chance a part may exceed its whole. */
    ratio = fmin(ratio, 1);
    return cell_real(CELL_PERCENT, 100 * (rate->is_remainder ? 1 - ratio : ratio));
}
