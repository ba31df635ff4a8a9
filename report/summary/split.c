/* The split of sampled time between Java, the JIT compiler, GC, native code and the kernel. */
#include "common/text.h"
#include "report/summary/summary.h"

struct activity_split activity_split_compute(const struct profile *profile)
{
    const struct result *result = profile->result;
    CLEANUP(activities_deinit) struct activities activities;
    activities_init(&activities, result);
    struct activity_split split = {0};
    array_for_each(weight, &profile->weights) {
        uint32_t thread = profile_origin(profile, weight->origin).thread;
        enum activity activity = activity_of(&activities, thread, weight->stack);
        split.weights[activity] += weight->weight;
        uint32_t leaf = result_stack(result, weight->stack)->frame;
        if (activity == ACTIVITY_JAVA && result_frame(result, leaf)->tier == TIER_INTERPRETED)
            split.interpreted += weight->weight;
    }
    return split;
}

void summary_add_split(struct summary *summary)
{
    static const struct item items[ACTIVITY_COUNT] = {
        [ACTIVITY_JAVA] = {.id = "java", .name = "Java"},
        [ACTIVITY_JIT] = {.id = "jit", .name = "JIT compiler"},
        [ACTIVITY_GC] = {.id = "gc", .name = "GC"},
        [ACTIVITY_NATIVE] = {.id = "native", .name = "Native"},
        [ACTIVITY_KERNEL] = {.id = "kernel", .name = "Kernel"},
    };
    const struct metric *metric = &summary->profile->metric;
    const char *measure =
        text_equals(metric->name, METRIC_CPU_TIME) ? "Sampled Time" : metric->title;
    struct table *section = summary_add_section(
        summary, "split", describer_format(summary->describer, "%s by Activity", measure));
    for (size_t i = 0; i < ACTIVITY_COUNT; i++) {
        struct item item = items[i];
        item.value = metric_cell(metric, summary->split.weights[i]);
        item.percent = cell_percent(summary->split.weights[i], summary->profile->total);
        item.is_minor = !summary->split.weights[i];
        section_add(section, item);
    }
}
