/* Each thread's samples in the order of time, as calls that begin and end. */
#pragma once

#include "report/exports/excerpt.h"

struct chart_sample {
    uint64_t time_us;
    uint64_t weight;
    uint64_t duration_us;
    uint32_t thread;
    uint32_t stack;
    uint32_t object;
};

struct chart_thread {
    uint32_t id;
    const struct chart_sample *first, *end;
    uint64_t total;
};

struct flame_chart {
    const struct result *result;
    ARRAY(struct chart_sample) samples;
    ARRAY(struct chart_thread) threads; /* those with samples, the heaviest first */
    ARRAY(uint32_t) open;               /* frames, from the root */
    ARRAY(uint32_t) ahead;              /* those yet to begin, from the leaf */
};

/* Needs flame_chart_deinit() even after a failure. */
bool flame_chart_init(struct flame_chart *chart, struct excerpt *excerpt, struct error *error);
void flame_chart_deinit(struct flame_chart *chart);

/* Ends the open calls that `stack` lacks, and begins the rest of its own. Stack 0 ends them all. */
typedef void call_visitor(void *context, uint32_t frame, bool begins);
void flame_chart_move(struct flame_chart *chart, uint32_t stack, call_visitor *visit,
                      void *context);

/* Appends a text as a JSON string. */
void append_json_string(struct buffer *out, const char *text);
