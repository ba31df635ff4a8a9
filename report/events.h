/* The events that a result has sampled, and the rates that follow from them. */
#pragma once

#include "report/metric.h"

struct event {
    struct metric metric;
    uint64_t period;             /* 0 if unknown */
    const char *counted_percent; /* of the time that it had a counter; NULL if it needed none */
};

struct event_list {
    struct event *items;
    size_t count;
    size_t capacity;
};

/* In the order of the collection, with those that got no sample. */
struct event_list event_list_of(const struct result *result);
void event_list_deinit(struct event_list *events);

/* Empty for an event that never had a counter. */
struct cell event_cell(const struct event *event, uint64_t weight);

struct rate {
    const char *id;
    const char *title;
    const char *whole;
    const char *parts[3];
    enum cell_type type;
    bool is_remainder; /* what the parts leave of the whole */
};

enum {
    RATE_COUNT = 7
};

extern const struct rate rates[RATE_COUNT];

bool rate_applies(const struct rate *rate, const struct event_list *events);
/* `weights` go by event. Empty unless the rate applies and rests on enough samples. */
struct cell rate_cell(const struct rate *rate, const struct event_list *events,
                      const uint64_t *weights);
