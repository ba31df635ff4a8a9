/* The split of sampled time between Java, the JIT compiler, GC, native code and the kernel. */
#include "common/text.h"
#include "report/summary/summary.h"

/* What -mrte-mode managed leaves of a stack without Java frames. */
#define NON_JAVA_CODE "[Non-Java code]"

/*
 * Collectors also work on the VM Thread, Serial only there. It runs them as VM operations, whose
 * doit() may have left the stack by a tail call: hence the collectors' own entry points.
 */
static const char *const gc_prefixes[] = {
    "VM_GenCollect",
    "VM_Serial",
    "VM_ParallelG",
    "VM_ParallelCollect",
    "VM_G1",
    "VM_CGC_",
    "VM_CMS_",
    "VM_Shenandoah",
    "VM_Z",
    "VM_X",
    "VM_CollectFor",
    "GenCollectedHeap::do_",
    "GenCollectedHeap::satisfy_failed_allocation",
    "SerialHeap::do_",
    "SerialHeap::collect_at_safepoint",
    "SerialHeap::satisfy_failed_allocation",
    "ParallelScavengeHeap::collect_at_safepoint",
    "ParallelScavengeHeap::do_",
    "ParallelScavengeHeap::failed_mem_allocate",
    "ParallelScavengeHeap::satisfy_failed_allocation",
    "PSMarkSweep::invoke",
    "PSScavenge::invoke",
    "PSParallelCompact::invoke",
    "G1CollectedHeap::do_",
    "G1CollectedHeap::satisfy_failed_allocation",
};

static bool starts_collection(const struct result *result, uint32_t frame)
{
    if (frame_function(result, frame)->kind != KIND_NATIVE)
        return false;
    for (size_t i = 0; i < COUNT_OF(gc_prefixes); i++)
        if (text_starts_with(frame_function_name(result, frame), gc_prefixes[i]))
            return true;
    return false;
}

static enum activity activity_of_leaf(const struct result *result, uint32_t frame)
{
    switch (frame_function(result, frame)->kind) {
    case KIND_JAVA:
        return ACTIVITY_JAVA;
    case KIND_STUB:
        return text_equals(frame_function_name(result, frame), NON_JAVA_CODE) ? ACTIVITY_NATIVE
                                                                              : ACTIVITY_JAVA;
    case KIND_KERNEL:
        return ACTIVITY_KERNEL;
    default:
        return ACTIVITY_NATIVE;
    }
}

static void split_thread_group(struct activity_split *split, const struct result *result,
                               const struct stack_walk *walk)
{
    uint32_t kind = result_thread_name(result, walk->origin.thread)->kind;
    if (kind == THREAD_JIT || kind == THREAD_GC) {
        split->weights[kind == THREAD_JIT ? ACTIVITY_JIT : ACTIVITY_GC] +=
            walk->visits.items[0].total;
        return;
    }
    AUTO_FREE bool *is_in_gc = alloc_zeroed(walk->visits.count, sizeof(bool));
    for (size_t i = 1; i < walk->visits.count; i++) {
        const struct visit *visit = &walk->visits.items[i];
        uint32_t frame = result_stack(result, visit->stack)->frame;
        is_in_gc[i] = kind == THREAD_JVM_OTHER &&
                      (is_in_gc[visit->caller] || starts_collection(result, frame));
        if (!visit->self)
            continue;
        split->weights[is_in_gc[i] ? ACTIVITY_GC : activity_of_leaf(result, frame)] += visit->self;
        if (result_frame(result, frame)->tier == TIER_INTERPRETED)
            split->interpreted += visit->self;
    }
}

struct activity_split activity_split_compute(const struct profile *profile)
{
    struct activity_split split = {0};
    CLEANUP(stack_walk_deinit) struct stack_walk walk = stack_walk_start(profile);
    while (stack_walk_next(&walk))
        split_thread_group(&split, profile->result, &walk);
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
    struct table *section = summary_add_section(summary, "split", "Sampled Time by Activity");
    for (size_t i = 0; i < ACTIVITY_COUNT; i++) {
        struct item item = items[i];
        item.value = cell_seconds(summary->split.weights[i]);
        item.percent = cell_percent(summary->split.weights[i], summary->profile->total);
        item.is_minor = !summary->split.weights[i];
        section_add(section, item);
    }
}
