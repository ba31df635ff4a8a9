/* What a report, an export or the viewer asks of a result. */
#pragma once

#include "report/grouping.h"

#define FILTER_STACK "stack"

struct filter {
    enum key_id key;
    bool matches_callers; /* as for `stack`; all such filters of a query have one key */
    bool is_negated;
    char *pattern; /* `*` matches anything */
};

enum call_stack_mode {
    CALL_STACK_ALL,
    CALL_STACK_USER_ONLY,
    CALL_STACK_USER_PLUS_ONE,
    CALL_STACK_MODE_COUNT,
};

extern const char *const call_stack_mode_names[CALL_STACK_MODE_COUNT];

enum loop_mode {
    LOOPS_HIDDEN,
    LOOPS_AND_FUNCTIONS,
    LOOPS_ONLY,
    LOOP_MODE_COUNT,
};

extern const char *const loop_mode_names[LOOP_MODE_COUNT];

/* All zeroes is the default. A copy shares the filters, so only one is deinitialised. */
struct query {
    /* Which samples count. */
    const char *metric;     /* NULL for the result's main one */
    bool takes_all_metrics; /* for a selection whose user tells them apart */
    ARRAY(struct filter) filters;
    uint64_t from_us;
    uint64_t until_us; /* not included; 0 for the end */

    /* How their stacks are rewritten: see report/modes.h. */
    bool hides_inlined;
    enum call_stack_mode call_stack_mode;
    enum loop_mode loop_mode;

    /* What is made of them. */
    bool tells_uses_apart;     /* see report/cpu_use.h */
    bool will_be_ranked;       /* by its grouping, which can then be prepared for */
    bool sums_variances;       /* see report/profile.h */
    struct grouping grouping;  /* empty for the default */
    size_t limit;              /* the most rows; 0 for the default */
    double cumulative_percent; /* a ranking ends once its rows reach this share; 0 for never */
    bool is_only_for_text;     /* so columns and details that text does not show may be left out */
    bool finds_sources;
    const char *const *source_dirs; /* NULL-terminated, or NULL */
    const char **binary_dirs;  /* the same, for code that the result lacks; owned like filters */
    const char *source_object; /* the function that report_source_object lists */
};

#define DEFAULT_QUERY ((struct query){0})

/*
 * Applies an option by its name and value on the command line: `metric`, `filter`, `time-filter`,
 * `inline-mode`, `call-stack-mode`, `loop-mode` or `group-by`. Filters and groupings add up. The
 * value of `metric` is borrowed. A failure is a usage error.
 */
bool query_set(struct query *query, const char *option, const char *value, struct error *error);
/* The names that query_set() takes; NULL past the last. */
const char *query_option_at(size_t index);
void query_deinit(struct query *query);

bool query_filters_by(const struct query *query, enum key_id key);

static inline bool query_is_filtered(const struct query *query)
{
    return query->filters.count || query->from_us || query->until_us;
}
