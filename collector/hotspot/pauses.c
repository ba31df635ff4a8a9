#include "collector/hotspot/pauses.h"

#include <inttypes.h>

#include "collector/hotspot/jvm.h"
#include "common/cleanup.h"
#include "common/clock.h"

#define FIRST_SEARCH_PAUSE_NS (10 * NS_PER_MS)

enum {
    MAX_COLLECTORS = 4,
    MAX_COLLECTOR_NAME = 64,
};

/* The times are in the JVM's ticks, which on Linux are nanoseconds since it started. */
enum counter {
    COUNTER_COUNT,
    COUNTER_TIME,
    COUNTER_LAST_END, /* of a collector only */
    COUNTERS
};

struct activity {
    char name[MAX_COLLECTOR_NAME];
    uint64_t addresses[COUNTERS];
    uint64_t values[COUNTERS];
};

struct pauses {
    struct hotspot *jvm;
    struct activity safepoints;
    ARRAY(struct activity) collectors;
    uint64_t next_search_ns, search_pause_ns;
    uint64_t jvm_start_ns; /* the latest that it can be */
};

struct pauses *pauses_create(struct hotspot *jvm)
{
    struct pauses *pauses = NEW(struct pauses);
    *pauses =
        (struct pauses){jvm, .search_pause_ns = FIRST_SEARCH_PAUSE_NS, .jvm_start_ns = UINT64_MAX};
    return pauses;
}

void pauses_destroy(struct pauses *pauses)
{
    array_deinit(&pauses->collectors);
    free(pauses);
}

struct increase {
    uint64_t count;
    uint64_t time_ns;
};

/* The count moves when one begins, and the time when it ends. */
static struct increase read_increase(struct pauses *pauses, struct activity *activity)
{
    uint64_t values[COUNTERS] = {0};
    struct memory_range ranges[COUNTERS];
    size_t count = activity->addresses[COUNTER_LAST_END] ? COUNTERS : COUNTER_LAST_END;
    for (size_t i = 0; i < count; i++)
        ranges[i] = (struct memory_range){activity->addresses[i], &values[i], sizeof(*values)};
    if (target_read_ranges(pauses->jvm->memory, ranges, count) != count * sizeof(*values) ||
        values[COUNTER_TIME] <= activity->values[COUNTER_TIME])
        return (struct increase){0};
    struct increase increase = {values[COUNTER_COUNT] - activity->values[COUNTER_COUNT],
                                values[COUNTER_TIME] - activity->values[COUNTER_TIME]};
    memcpy(activity->values, values, sizeof(values));
    return increase;
}

static uint64_t find_collector_counter(struct pauses *pauses, int index, const char *name)
{
    AUTO_FREE char *full_name = string_format("sun.gc.collector.%d.%s", index, name);
    return jvm_find_counter(pauses->jvm, full_name);
}

/* They are all there once the JVM has noted the end of its start-up. */
static bool find_counters(struct pauses *pauses)
{
    struct hotspot *jvm = pauses->jvm;
    uint64_t *addresses = pauses->safepoints.addresses;
    if (addresses[COUNTER_TIME])
        return true;
    if (monotonic_ns() < pauses->next_search_ns)
        return false;
    pauses->next_search_ns = monotonic_ns() + pauses->search_pause_ns;
    pauses->search_pause_ns += pauses->search_pause_ns / 4;
    target_memory_refresh(jvm->memory);
    if (!target_read_word(jvm->memory, jvm_find_counter(jvm, "sun.rt.vmInitDoneTime")) ||
        !(addresses[COUNTER_TIME] = jvm_find_counter(jvm, "sun.rt.safepointTime")))
        return false;
    addresses[COUNTER_COUNT] = jvm_find_counter(jvm, "sun.rt.safepoints");
    read_increase(pauses, &pauses->safepoints);
    for (int i = 0; i < MAX_COLLECTORS; i++) {
        struct activity collector = {
            .addresses = {find_collector_counter(pauses, i, "invocations"),
                          find_collector_counter(pauses, i, "time"),
                          find_collector_counter(pauses, i, "lastExitTime")}};
        if (!target_read_string(jvm->memory, find_collector_counter(pauses, i, "name"),
                                collector.name, sizeof(collector.name)))
            continue;
        read_increase(pauses, &collector);
        array_push(&pauses->collectors, collector);
    }
    return true;
}

static char *name_pause(const char *name, uint64_t count)
{
    return count > 1 ? string_format("%s (%" PRIu64 " of them)", name, count) : string_copy(name);
}

void pauses_poll(struct pauses *pauses, pause_visitor *visit, void *context)
{
    if (!find_counters(pauses))
        return;
    struct increase stopped = read_increase(pauses, &pauses->safepoints);
    if (!stopped.time_ns)
        return;
    array_for_each(collector, &pauses->collectors) {
        struct increase collected = read_increase(pauses, collector);
        uint64_t now_ns = monotonic_ns(), last_end = collector->values[COUNTER_LAST_END];
        /* Some collectors count their concurrent cycles here, and those stop nobody. */
        if (!collected.time_ns || collected.time_ns > stopped.time_ns + stopped.time_ns / 8 ||
            last_end > now_ns)
            continue;
        pauses->jvm_start_ns = MIN(pauses->jvm_start_ns, now_ns - last_end);
        uint64_t end_ns = pauses->jvm_start_ns + last_end;
        AUTO_FREE char *name = name_pause(collector->name, collected.count);
        visit(context, SPAN_GC_PAUSE, name, end_ns - MIN(end_ns, collected.time_ns), end_ns);
        stopped.count -= MIN(stopped.count, MAX(collected.count, 1));
        stopped.time_ns -= MIN(stopped.time_ns, collected.time_ns);
    }
    uint64_t now_ns = monotonic_ns();
    AUTO_FREE char *name = name_pause("Safepoint", stopped.count);
    if (stopped.count && stopped.time_ns)
        visit(context, SPAN_SAFEPOINT, name, now_ns - MIN(now_ns, stopped.time_ns), now_ns);
}
