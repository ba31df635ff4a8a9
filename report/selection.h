/* The samples that a query selects, one by one, with the stacks that its modes give them. */
#pragma once

#include "report/cpu_use.h"
#include "report/filter.h"
#include "report/metric.h"
#include "report/modes.h"

struct selection {
    const struct result *result;
    const struct query *query;
    struct metric metric;
    bool hid_idle_waits; /* set by a scan */

    bool *is_wanted_metric;
    uint8_t *use_of_stack; /* NULL unless the query asks */
    struct stack_map stacks;
    struct sieve sieve;
};

/* A mode may drop the frames that tell a sample's use, so the use travels in its spare flags. */
#define SELECTED_USE_SHIFT 29
_Static_assert(SAMPLE_FLAG_COUNT <= SELECTED_USE_SHIFT, "the flags leave room for the use");

static inline unsigned selected_use(const struct selection *selection,
                                    const struct sample_row *sample)
{
    return selection->use_of_stack ? sample->flags >> SELECTED_USE_SHIFT : USE_EFFECTIVE;
}

/*
 * May add rows to the result (see report/modes.h), so size what goes by its ids afterwards. Borrows
 * the query. Needs selection_deinit() even after a failure.
 */
bool selection_init(struct selection *selection, const struct result *result,
                    const struct query *query, struct error *error);
void selection_deinit(struct selection *selection);

/*
 * Gets the samples in batches, in the order of writing. A wait that crosses an end of the time
 * filter is cut there. Idle waits are left out of wait-time, unless the query filters or groups by
 * wait-kind. May be called again.
 */
bool selection_scan(struct selection *selection, sample_visitor *visit, void *context,
                    struct error *error);
