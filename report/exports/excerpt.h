/* What a query selects of a result, with the words that every export uses for it. */
#pragma once

#include "report/selection.h"

struct label {
    const char *key;
    const char *value;
};

struct excerpt {
    const struct result *result;
    struct selection selection;
    struct describer describer;
    ARRAY(struct label) labels; /* of `-label`, each key once */
    bool *has_samples;          /* by thread; set by a scan */
    uint64_t end_us;
};

/* Borrows the query. Needs excerpt_deinit() even after a failure. */
bool excerpt_init(struct excerpt *excerpt, const struct result *result, const struct query *query,
                  struct error *error);
void excerpt_deinit(struct excerpt *excerpt);

/* Gets each sample that has a weight. May be called again. */
typedef void excerpt_visitor(void *context, const struct sample_row *sample);
bool excerpt_scan(struct excerpt *excerpt, excerpt_visitor *visit, void *context,
                  struct error *error);

/*
 * After a scan: cuts a span to the time filter. False if it lies outside, or if filters left its
 * thread without samples.
 */
bool excerpt_take_span(const struct excerpt *excerpt, uint32_t id, struct span_row *span);

/* With the parameters where overloads need them. */
const char *excerpt_function(struct excerpt *excerpt, uint32_t frame);
/* "" if it has no name. */
const char *excerpt_thread_name(const struct excerpt *excerpt, uint32_t thread);
const char *excerpt_text(struct excerpt *excerpt, enum field field, struct subject subject);
/* The command that was profiled, if it is known. */
const char *excerpt_title(const struct excerpt *excerpt);
