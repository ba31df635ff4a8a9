#include "collector/container/quota_source.h"

#include "collector/container/cgroup.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "result/vocabulary.h"

/* The counters go with the cgroup, so what came after the last poll may be lost. */
#define POLL_PERIOD_NS (250 * NS_PER_MS)

struct quota_source {
    struct source source;
    struct cpu_quota quota;
    uint64_t polled_ns;
    bool was_paused; /* at any time since then */
};

static void drain(struct source *source, struct tracker *tracker, uint64_t now_ns, bool is_last)
{
    struct quota_source *watch = (struct quota_source *)source;
    watch->was_paused |= tracker_is_paused(tracker);
    if (!is_last && now_ns < watch->polled_ns + POLL_PERIOD_NS)
        return;
    struct throttling added = cpu_quota_poll(&watch->quota);
    struct recorder *recorder = tracker_recorder(tracker);
    if (!watch->was_paused) {
        recorder_add_count(recorder, COUNT_QUOTA_PERIODS, added.periods, watch->polled_ns);
        recorder_add_count(recorder, COUNT_THROTTLED_PERIODS, added.throttled_periods,
                           watch->polled_ns);
        recorder_add_count(recorder, COUNT_THROTTLED_TIME, added.throttled_ns, watch->polled_ns);
    }
    watch->polled_ns = now_ns;
    watch->was_paused = false;
}

static void destroy(struct source *source)
{
    cpu_quota_deinit(&((struct quota_source *)source)->quota);
    free(source);
}

static void describe(const struct source *source, struct recorder *recorder)
{
    AUTO_FREE char *cpus = string_format("%g", ((const struct quota_source *)source)->quota.cpus);
    recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_CPU_QUOTA, cpus);
}

struct source *quota_source_create(pid_t pid)
{
    static const struct source_type type = {drain, destroy, .describe = describe};
    CLEANUP(cgroup_deinit) struct cgroup group;
    struct cpu_quota quota = {0};
    if (cgroup_init(&group, pid, "cpu"))
        cpu_quota_init(&quota, &group);
    if (quota.cpus == 0)
        return NULL;
    struct quota_source *watch = NEW(struct quota_source);
    *watch = (struct quota_source){{&type}, quota, .polled_ns = monotonic_ns()};
    return &watch->source;
}
