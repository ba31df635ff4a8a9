#include "collector/perf/records.h"

#include <math.h>
#include <sys/sysmacros.h>

#include "collector/perf/registers_x86_64.h"
#include "common/clock.h"
#include "result/vocabulary.h"

/* The kernel lifts a throttle at its next tick; any longer, and the thread was not running. */
#define MAX_THROTTLE_NS (10 * NS_PER_MS)

enum {
    WHOLE_STACK_SIZE = 65528, /* the kernel's limit */
    LEAF_STACK_SIZE = 2048,   /* an interpreted leaf has its method in its frame */
    /* A sample starts, and any other record ends, with the pid and tid, the time and the id. */
    SAMPLE_TIME_OFFSET = sizeof(struct perf_event_header) + 8,
    TIME_DISTANCE_FROM_END = 16,
};

void perf_records_configure(struct perf_event_attr *attributes, bool whole_stacks)
{
    attributes->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                              PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                              PERF_SAMPLE_STACK_USER;
    attributes->sample_id_all = 1;
    attributes->sample_stack_user = whole_stacks ? WHOLE_STACK_SIZE : LEAF_STACK_SIZE;
    for (size_t i = 0; i < COUNT_OF(sampled_registers); i++)
        attributes->sample_regs_user |= UINT64_C(1) << sampled_registers[i].perf_number;
    attributes->exclude_callchain_user = 1;
    attributes->mmap = attributes->mmap2 = attributes->comm = attributes->comm_exec =
        attributes->task = 1;
    attributes->use_clockid = 1;
    attributes->clockid = CLOCK_MONOTONIC;
}

uint64_t perf_record_time_ns(const struct perf_ring *ring)
{
    const struct perf_event_header *header = perf_ring_at(ring, 0);
    size_t offset = header->type == PERF_RECORD_SAMPLE ? SAMPLE_TIME_OFFSET
                                                       : header->size - TIME_DISTANCE_FROM_END;
    return *(const uint64_t *)perf_ring_at(ring, offset);
}

static void read_kernel_chain(struct cursor *in, struct raw_sample *sample)
{
    size_t depth = MIN(cursor_u64(in), (uint64_t)MAX_RECORD_SIZE);
    const uint64_t *chain = (const uint64_t *)cursor_bytes(in, depth * sizeof(*chain));
    if (!chain || depth < 2 || chain[0] != (uint64_t)PERF_CONTEXT_KERNEL)
        return;
    sample->kernel_chain = ++chain;
    while (sample->kernel_depth < depth - 1 &&
           chain[sample->kernel_depth] < (uint64_t)PERF_CONTEXT_MAX)
        sample->kernel_depth++;
}

void perf_record_read_stack(struct cursor *in, struct raw_sample *sample)
{
    uint64_t room = cursor_u64(in);
    sample->stack.address = sample->registers.value[REGISTER_SP];
    if (room) {
        sample->stack.bytes = cursor_bytes(in, room);
        uint64_t copied = cursor_u64(in);
        sample->stack.size = MIN(room, copied);
        sample->stack_is_full = copied == room;
    }
}

static void report_sample(const struct record_reader *reader, struct cursor in,
                          struct tracker *tracker)
{
    struct raw_sample sample = {.measure = {CPU_TIME_METRIC, .weight = reader->period_ns},
                                .cpu = reader->cpu};
    sample.pid = (pid_t)cursor_u32(&in);
    sample.tid = (pid_t)cursor_u32(&in);
    sample.time_ns = cursor_u64(&in);
    sample.source_id = cursor_u64(&in);
    const struct sampled_event *sampled = map_get(&reader->events, sample.source_id);
    if (sampled) {
        const struct perf_event *event = sampled->event;
        sample.source_kind = sampled->number;
        sample.measure.metric = (struct sample_metric){event->name, UNIT_EVENTS};
        sample.measure.weight = llround(sampled->scale * (double)(event->period * event->factor));
    }
    read_kernel_chain(&in, &sample);

    if (cursor_u64(&in) != PERF_SAMPLE_REGS_ABI_NONE)
        for (size_t i = 0; i < COUNT_OF(sampled_registers); i++)
            register_set(&sample.registers, sampled_registers[i].id, cursor_u64(&in));
    sample.registers.interrupted = true;

    perf_record_read_stack(&in, &sample);
    if (in.failed)
        return;
    if (sampled && sampled->is_for_waits)
        tracker_on_switch_sample(tracker, &sample);
    else
        tracker_on_sample(tracker, &sample);
}

static void report_switch(struct record_reader *reader, const struct perf_event_header *record,
                          struct cursor in, uint64_t time_ns, struct tracker *tracker)
{
    if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        cursor_u64(&in); /* the other thread */
    pid_t pid = (pid_t)cursor_u32(&in), tid = (pid_t)cursor_u32(&in);
    enum switch_kind kind = !(record->misc & PERF_RECORD_MISC_SWITCH_OUT)        ? SWITCH_IN
                            : record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SWITCH_PREEMPTED
                                                                                 : SWITCH_BLOCKED;
    /* Those outside our pid namespace have pid 0, like the idle task; but that never blocks. */
    reader->cpu_wide_switches += record->type == PERF_RECORD_SWITCH_CPU_WIDE &&
                                 (kind == SWITCH_BLOCKED || (kind == SWITCH_PREEMPTED && pid));
    tracker_on_switch(tracker, time_ns, pid, tid, kind);
}

static void report_mapping(struct cursor in, uint64_t time_ns, struct tracker *tracker)
{
    struct mapping_event mapping;
    pid_t pid = (pid_t)cursor_u32(&in);
    cursor_bytes(&in, 4); /* the tid */
    mapping.start = cursor_u64(&in);
    mapping.end = mapping.start + cursor_u64(&in);
    mapping.file_offset = cursor_u64(&in);
    unsigned major = cursor_u32(&in);
    mapping.device = makedev(major, cursor_u32(&in));
    mapping.inode = cursor_u64(&in);
    mapping.generation = cursor_u64(&in);
    cursor_bytes(&in, 8); /* the protection and the flags */
    mapping.path = cursor_string(&in);
    if (!in.failed)
        tracker_on_mapping(tracker, time_ns, pid, &mapping);
}

const struct task_record *perf_record_fork(const struct perf_event_header *record)
{
    bool is_fork = record->type == PERF_RECORD_FORK &&
                   record->size >= sizeof(*record) + sizeof(struct task_record);
    return is_fork ? (const struct task_record *)(record + 1) : NULL;
}

static void report_task(const struct perf_event_header *record, struct cursor in, uint64_t time_ns,
                        struct tracker *tracker)
{
    struct task_record task;
    if (!cursor_copy(&in, &task, sizeof(task)))
        return;
    if (record->type == PERF_RECORD_FORK)
        tracker_on_fork(tracker, time_ns, task.parent_pid, task.parent_tid, task.pid, task.tid);
    else
        tracker_on_exit(tracker, time_ns, task.pid, task.tid);
}

void perf_record_report(struct record_reader *reader, const struct perf_event_header *record,
                        uint64_t time_ns, struct tracker *tracker)
{
    struct cursor in = cursor_over(record, record->size);
    cursor_bytes(&in, sizeof(*record));
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        report_sample(reader, in, tracker);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        report_switch(reader, record, in, time_ns, tracker);
        break;
    case PERF_RECORD_MMAP2:
        report_mapping(in, time_ns, tracker);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        report_task(record, in, time_ns, tracker);
        break;
    case PERF_RECORD_COMM: {
        pid_t pid = (pid_t)cursor_u32(&in), tid = (pid_t)cursor_u32(&in);
        tracker_on_name(tracker, time_ns, pid, tid, cursor_string(&in),
                        record->misc & PERF_RECORD_MISC_COMM_EXEC);
        break;
    }
    case PERF_RECORD_LOST: {
        cursor_u64(&in); /* the id */
        uint64_t lost = cursor_u64(&in);
        reader->lost += lost;
        tracker_on_loss(tracker, time_ns, COUNT_LOST_RING, lost);
        break;
    }
    case PERF_RECORD_THROTTLE:
        cursor_u64(&in); /* the time */
        /* How many of an event's samples were due is not known, but for the one. */
        if (map_get(&reader->events, cursor_u64(&in)))
            tracker_on_loss(tracker, time_ns, COUNT_LOST_THROTTLED, 1);
        else
            reader->throttled_ns = time_ns;
        break;
    case PERF_RECORD_UNTHROTTLE:
        if (reader->throttled_ns)
            tracker_on_loss(tracker, time_ns, COUNT_LOST_THROTTLED,
                            MIN(time_ns - reader->throttled_ns, MAX_THROTTLE_NS) /
                                reader->period_ns);
        reader->throttled_ns = 0;
        break;
    default:
        break;
    }
}
