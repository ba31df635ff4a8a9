/* What the tracker does with a sample: admits, unwinds and records it, or counts it as lost. */
#include "collector/process/process_jvm.h"
#include "collector/process/tracker_state.h"
#include "collector/unwind/runtime_mode.h"
#include "common/text.h"
#include "result/vocabulary.h"

/* A thread that was born during an attach can have two sources on a CPU. */
static bool is_from_second_source(struct thread *thread, const struct raw_sample *sample)
{
    uint64_t key = (uint64_t)sample->source_kind << 32 | sample->cpu;
    void *id = (void *)sample->source_id, *first = map_get(&thread->sources, key);
    if (id && !first)
        map_put(&thread->sources, key, id);
    return id && first && first != id;
}

/*
 * A JVM starts under a frame with an untouched page, where the kernel's copies stop. Reading the
 * page mends that, and is done before the slow first unwinding in libjvm.
 */
static void touch_stack(struct process *process, const struct raw_sample *sample)
{
    uint8_t unused[16 << 10];
    if (!sample->stack_is_full)
        target_read_now(&process->memory, stack_copy_end(&sample->stack), unused, sizeof(unused));
}

uint32_t tracker_unwind(struct tracker *tracker, struct process *process, struct thread *thread,
                        const struct raw_sample *sample, struct frame_list *out)
{
    if (process->drain != tracker->drain) {
        process->drain = tracker->drain;
        target_memory_refresh(&process->memory);
        jit_refresh(process->jit);
        process_jvm_refresh(process);
    }
    process_jvm_start_reader(process);
    /* The copy of a waiting thread's stack is as long as it needs to be. */
    struct deep_stack *deep = sample->measure.wait ? NULL : &thread->deep;
    struct unwind_target target = {&process->space,
                                   &process->code_map,
                                   process->jvm.reader,
                                   process->jvm.problem != NULL,
                                   deep,
                                   tracker->drain,
                                   process->jit,
                                   sample->measure.wait ? NULL : &thread->trail,
                                   thread->runs_java};
    if (sample->measure.wait && !tracker->wait_unwinder)
        tracker->wait_unwinder = unwinder_create(true);
    struct unwinder *unwinder = sample->measure.wait ? tracker->wait_unwinder : tracker->unwinder;
    uint32_t flags = unwinder_run(unwinder, &target, sample, out);
    if (flags & (TRUNCATED_BITS | SAMPLE_BIT(SAMPLE_LIVE_READ)) ||
        unwinder_met_fleeting_code(unwinder))
        tracker->stirred_ns = tracker->drain_ns;
    if (!thread->runs_java && stack_has_java_frame(out)) {
        thread->runs_java = true;
        thread->described_segment = 0;
    }
    process->is_sampled = thread->is_sampled = thread->is_active = true;
    return flags;
}

static const struct frame_list *apply_runtime_mode(struct tracker *tracker,
                                                   const struct frame_list *stack)
{
    if (tracker->options.runtime_mode == RUNTIME_MIXED)
        return stack;
    tracker->shown_stack.frames.count = 0;
    array_for_each(frame, &stack->frames)
        frame_list_add(&tracker->shown_stack, *frame);
    runtime_mode_apply(tracker->options.runtime_mode, &tracker->commons.names,
                       &tracker->shown_stack);
    return &tracker->shown_stack;
}

void tracker_record(struct tracker *tracker, struct process *process, struct thread *thread,
                    struct unwound_sample sample)
{
    if (tracker_is_paused(tracker))
        return;
    if (!thread->name)
        thread_set_kernel_name(thread, process->name, 0);
    process->is_sampled = thread->is_sampled = true;
    process_describe(process, tracker->recorder);
    thread_describe(thread, process->jvm.library_address, tracker->recorder);
    struct thread *peer =
        sample.raw->peer_tid ? map_get(&process->threads, sample.raw->peer_tid) : NULL;
    if (peer) {
        peer->is_mentioned = true;
        sample.peer = &peer->subject;
    }
    sample.stack = apply_runtime_mode(tracker, sample.stack);
    if (recorder_add_sample(tracker->recorder, &thread->subject, &sample))
        tracker->samples++;
    else
        tracker_on_loss(tracker, sample.raw->time_ns, COUNT_LOST_BACKLOG, 1);
}

struct thread *tracker_admit(struct tracker *tracker, const struct raw_sample *sample,
                             struct process **process)
{
    *process = tracker_is_paused(tracker)
                   ? NULL
                   : tracker_find_process(tracker, sample->pid, sample->time_ns);
    if (!*process || (*process)->awaits_exec)
        return NULL;
    struct thread *thread = process_thread(*process, sample->tid, sample->time_ns);
    return is_from_second_source(thread, sample) ? NULL : thread;
}

void tracker_on_sample(struct tracker *tracker, const struct raw_sample *sample)
{
    tracker_apply_requests(tracker, sample->time_ns);
    struct process *process;
    struct thread *thread = tracker_admit(tracker, sample, &process);
    if (!thread)
        return;
    if (!thread->is_sampled_running && process->jvm.library_address)
        touch_stack(process, sample);
    thread->is_sampled_running = true;
    uint32_t flags = tracker_unwind(tracker, process, thread, sample, &tracker->stack);
    tracker_record(
        tracker, process, thread,
        (struct unwound_sample){sample, &tracker->stack, flags, .task = thread_task(thread)});
}

void tracker_on_loss(struct tracker *tracker, uint64_t time_ns, const char *key, uint64_t count)
{
    tracker->lost += count;
    tracker->stirred_ns = tracker->drain_ns;
    recorder_add_count(tracker->recorder, key, count, time_ns);
    if (!text_equals(key, COUNT_LOST_RING))
        return;
    tracker_tell_followers(tracker, on_loss, time_ns);
    if (tracker->missed_records)
        return;
    /* Mappings and forks may be among what was lost. Once a drain is enough. */
    tracker->missed_records = tracker->missed_forks = true;
    map_for_each(entry, &tracker->processes) {
        struct process *process = entry->value;
        if (!process->exited_ns)
            tracker_read_again(tracker, process);
    }
}

uint64_t tracker_sample_count(const struct tracker *tracker)
{
    return tracker->samples;
}

uint64_t tracker_lost_count(const struct tracker *tracker)
{
    return tracker->lost;
}
