#include "collector/waits/lookout.h"

#include <sys/syscall.h>

#include "collector/procfs.h"
#include "collector/waits/call_registers.h"
#include "collector/waits/descriptor_names.h"
#include "collector/waits/frame_pointer.h"
#include "common/cleanup.h"
#include "common/clock.h"

enum {
    FIRST_STACK_SIZE = 8 << 10,
    MAX_STACK_SIZE = 8 << 20,
    STACK_GROWTH = 4,
};

struct lookout {
    struct tracker *tracker;
    bool whole_stacks;
    struct binary_symbols symbols;
    struct descriptor_names descriptors;
    struct decoder *decoder;
    struct buffer stack;
};

struct lookout *lookout_create(struct tracker *tracker, bool whole_stacks)
{
    struct lookout *lookout = NEW(struct lookout);
    *lookout = (struct lookout){tracker, whole_stacks, .decoder = decoder_create()};
    return lookout;
}

void lookout_destroy(struct lookout *lookout)
{
    binary_symbols_deinit(&lookout->symbols);
    descriptor_names_deinit(&lookout->descriptors);
    decoder_destroy(lookout->decoder);
    buffer_deinit(&lookout->stack);
    free(lookout);
}

void lookout_sweep(struct lookout *lookout)
{
    binary_symbols_sweep(&lookout->symbols);
}

/* Takes over the stack. */
static struct sighting *conclude(struct lookout *lookout, struct wait_evidence evidence,
                                 struct frame_list stack, uint32_t flags)
{
    evidence.stack = &stack;
    evidence.symbols = &lookout->symbols;
    struct wait_reason reason = wait_reason_of(&evidence);
    const struct thread *holder =
        reason.kind == WAIT_LOCK && evidence.blocker->holder_tid
            ? process_find_inner_thread(evidence.process, (pid_t)evidence.blocker->holder_tid)
            : NULL;
    const char *task = thread_task(evidence.thread);
    if (!lookout->whole_stacks) {
        stack.frames.count = 1;
        flags = 0;
    }
    return sighting_create((struct sighting){
        .place = call_place(evidence.call),
        .stack = stack,
        .flags = flags,
        .kind = reason.kind,
        .holder_tid = holder && holder != evidence.thread ? holder->subject.tid : 0,
        .object = reason.object,
        .has_holder = reason.kind == WAIT_LOCK && evidence.blocker->kind != BLOCKER_NONE,
        .is_late = evidence.is_late,
        .task = task ? string_copy(task) : NULL,
    });
}

static bool has_run(const struct watched_thread *watched, uint64_t arrivals)
{
    struct schedule_times times;
    return !thread_probe_times(watched->probe, &times) || times.arrivals != arrivals;
}

static void copy_stack(struct lookout *lookout, const struct watched_thread *watched,
                       const struct blocked_call *call, struct raw_sample *sample)
{
    size_t size = *watched->stack_size = MAX(*watched->stack_size, (size_t)FIRST_STACK_SIZE);
    lookout->stack.size = 0;
    uint8_t *bytes = buffer_extend(&lookout->stack, size);
    sample->registers = registers_of_call(call);
    sample->stack = (struct stack_copy){
        call->sp, bytes, .size = target_read_now(&watched->process->memory, call->sp, bytes, size)};
    sample->stack_is_full = sample->stack.size == size;
}

static uint32_t inner_tid(const struct watched_thread *watched)
{
    struct process *process = watched->process;
    struct thread *thread = watched->thread;
    if (!process->inner_pid)
        process->inner_pid = procfs_inner_id(process->subject.pid);
    if (!thread->inner_tid)
        thread->inner_tid = process->inner_pid == process->subject.pid
                                ? thread->subject.tid
                                : procfs_inner_id(thread->subject.tid);
    return thread->inner_tid;
}

struct sighting *lookout_read(struct lookout *lookout, const struct watched_thread *watched,
                              const struct blocked_call *call, uint64_t arrivals)
{
    struct process *process = watched->process;
    /* After a stop, a timed wait goes on under another number, with the same arguments. */
    struct blocked_call resumed = *call;
    if (call->number == SYS_restart_syscall) {
        resumed.number = call_number_in_code(&process->space, call->pc);
        call = &resumed;
    }
    struct blocker blocker = {0};
    if (watched->blockers && !thread_is_jvms_own(process, watched->thread) &&
        !blockers_read(watched->blockers, inner_tid(watched), &blocker))
        return NULL;
    int fd = wait_descriptor(call, &process->memory);
    AUTO_FREE char *file =
        fd < 0 ? NULL : descriptor_name(&lookout->descriptors, watched->thread->subject.tid, fd);

    struct frame_pointer_search search = {process, &lookout->symbols, lookout->decoder, &blocker};
    struct frame_list stack = {0};
    for (struct raw_sample sample = {.time_ns = monotonic_ns(), .measure.wait = WAIT_OTHER};;
         *watched->stack_size *= STACK_GROWTH) {
        copy_stack(lookout, watched, call, &sample);
        if (has_run(watched, arrivals))
            break;
        uint32_t flags = frame_pointer_recover(&search, &sample);
        flags |= tracker_unwind(lookout->tracker, process, watched->thread, &sample, &stack);
        /* A frame pointer that lies beyond the copy is not found. */
        size_t limit = flags & BROKEN_BITS ? MAX_FRAME_SIZE : MAX_STACK_SIZE;
        if (!(flags & (SAMPLE_BIT(SAMPLE_TRUNCATED_COPY) | BROKEN_BITS)) || !sample.stack_is_full ||
            *watched->stack_size >= limit)
            return conclude(lookout,
                            (struct wait_evidence){process, watched->thread, .call = call,
                                                   .blocker = &blocker, .file = file},
                            stack, flags);
    }
    array_deinit(&stack.frames);
    return NULL;
}

struct sighting *lookout_unwind(struct lookout *lookout, struct process *process,
                                struct thread *thread, const struct raw_sample *sample)
{
    /* As a stack that is read in place, it has no kernel frames. */
    struct raw_sample in_user_mode = *sample;
    in_user_mode.kernel_depth = 0;
    in_user_mode.measure.wait = WAIT_OTHER;
    struct frame_list stack = {0};
    uint32_t flags = tracker_unwind(lookout->tracker, process, thread, &in_user_mode, &stack);
    struct blocked_call call = call_of_registers(&sample->registers, &process->space);
    return conclude(lookout,
                    (struct wait_evidence){process, thread, .is_late = true, .call = &call,
                                           .blocker = &(struct blocker){0}},
                    stack, flags);
}
