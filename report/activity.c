#include "report/activity.h"

#include "common/text.h"
#include "report/field.h"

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

void activities_init(struct activities *activities, const struct result *result)
{
    size_t frame_count = result_row_count(result, TABLE_FRAMES);
    AUTO_FREE bool *starts_gc = alloc_zeroed(frame_count, sizeof(bool));
    for (uint32_t id = 1; id < frame_count; id++)
        starts_gc[id] = starts_collection(result, id);

    size_t count = result_row_count(result, TABLE_STACKS);
    *activities = (struct activities){result, alloc_zeroed(count, sizeof(bool))};
    for (uint32_t id = 1; id < count; id++) {
        const struct stack_row *stack = result_stack(result, id);
        activities->is_in_gc[id] = activities->is_in_gc[stack->caller] || starts_gc[stack->frame];
    }
}

void activities_deinit(struct activities *activities)
{
    free(activities->is_in_gc);
}

enum activity activity_of(const struct activities *activities, uint32_t thread, uint32_t stack)
{
    const struct result *result = activities->result;
    uint32_t kind = result_thread_name(result, thread)->kind;
    if (kind == THREAD_JIT)
        return ACTIVITY_JIT;
    if (kind == THREAD_GC || (kind == THREAD_JVM_OTHER && activities->is_in_gc[stack]))
        return ACTIVITY_GC;
    return activity_of_leaf(result, result_stack(result, stack)->frame);
}
