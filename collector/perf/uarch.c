#include "collector/perf/uarch.h"

#include "result/vocabulary.h"

enum {
    GROUP_SIZE = 4,
    SLOT_PERIOD = 40000003
};

/* In pairs, whose members are then counted at the same moments. */
static const char *const general_events[] = {
    EVENT_CYCLES,       EVENT_INSTRUCTIONS, EVENT_CACHE_REFERENCES,
    EVENT_CACHE_MISSES, EVENT_BRANCHES,     EVENT_BRANCH_MISSES,
};

static const char *const top_down_metrics[GROUP_SIZE] = {EVENT_SLOTS, EVENT_RETIRING,
                                                         EVENT_FRONT_END, EVENT_BACK_END};

/*
 * Intel's own top-down counters cannot be sampled, so these are their programmable twins. The last
 * is TOPDOWN.BACKEND_BOUND_SLOTS, which libpfm 4.13 misencodes.
 */
#define INTEL_EVENTS(pmu)                                                                          \
    {                                                                                              \
        pmu "::TOPDOWN:SLOTS_P", pmu "::UOPS_RETIRED:SLOTS", pmu "::IDQ_UOPS_NOT_DELIVERED:CORE",  \
            "r2a4"                                                                                 \
    }
#define ZEN_EVENTS(pmu)                                                                            \
    {                                                                                              \
        pmu "::CYCLES_NOT_IN_HALT", pmu "::RETIRED_OPS", pmu "::DISPATCH_STALLS_1:FE_NO_OPS",      \
            pmu "::DISPATCH_STALLS_1:BE_STALLS"                                                    \
    }

static const struct top_down_recipe {
    const char *events[GROUP_SIZE];
    uint32_t slots_per_event; /* of the first */
} recipes[] = {
    {INTEL_EVENTS("icl"), 1},
    {INTEL_EVENTS("icx"), 1},
    {INTEL_EVENTS("spr"), 1},
    {ZEN_EVENTS("amd64_fam19h_zen4"), 6}, /* it dispatches up to six operations a cycle */
};

static bool add_recipe(struct perf_events *events, const struct top_down_recipe *recipe)
{
    struct perf_events found = {0};
    struct error ignored;
    for (struct perf_event event; found.count < GROUP_SIZE &&
                                  perf_event_init(&event, recipe->events[found.count], &ignored);)
        array_push(&found, event);
    bool is_known = found.count == GROUP_SIZE;
    for (size_t i = 0; is_known && i < GROUP_SIZE; i++) {
        uint32_t factor = i == 0 ? recipe->slots_per_event : 1;
        array_push(events,
                   ((struct perf_event){string_copy(top_down_metrics[i]), found.items[i].selector,
                                        SLOT_PERIOD / factor, factor, .is_optional = true,
                                        .starts_group = i == 0}));
    }
    perf_events_deinit(&found);
    return is_known;
}

bool uarch_add_events(struct perf_events *events, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(general_events); i++) {
        struct perf_event event;
        if (perf_events_find(events, general_events[i]))
            continue;
        if (!perf_event_init(&event, general_events[i], error))
            return false;
        event.is_optional = i >= 2;
        array_push(events, event);
    }
    for (size_t i = 0; i < COUNT_OF(recipes) && !add_recipe(events, &recipes[i]); i++)
        ;
    return true;
}
