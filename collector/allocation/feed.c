#include "collector/allocation/feed.h"

#include <math.h>

#include "collector/process/tracker_allocations.h"
#include "collector/process/tracker_waits.h"
#include "collector/unwind/runtime_mode.h"
#include "common/agent_wire.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/hash.h"
#include "common/text.h"
#include "result/vocabulary.h"

/* Newer JDKs report the dead after the collection, in one go; at the latest at exit. */
#define REPORTING_DELAY_NS (100 * NS_PER_MS)
#define REPORTING_PAUSE_NS (10 * NS_PER_MS)
#define MAX_WEIGHT 0x1p46

struct process *feed_follow_process(const struct feed_commons *commons, struct feed *feed)
{
    struct process *process = map_get(tracker_processes(commons->tracker), feed->pid);
    if (process && feed->process_start_ns != process->subject.process_start_ns) {
        live_set_clear(&feed->live);
        feed->process_start_ns = process->subject.process_start_ns;
    }
    feed->is_exiting |= process && process->agent.wants_exit;
    return process;
}

static bool is_jdk_11(const struct process *process)
{
    return process->jvm.release && text_starts_with(process->jvm.release, "11");
}

/* How many allocations of that size there are for each that is hit. */
static double allocations_per_hit(double size, double interval)
{
    return 1 / -expm1(-size / interval);
}

/*
 * JDK 11 takes the part of a sampled object beyond the point that hit it off the way to the next
 * point, if that way is longer. So a thread's next sample stands for less, by a fifth at most.
 */
static double correction_for_jdk_11(struct feed *feed, pid_t tid, double size, double interval)
{
    float *head_start = &feed->head_starts[tid % HEAD_START_SLOTS];
    double per_hit = allocations_per_hit(size, interval);
    double correction = 1 - *head_start / (size * per_hit);
    *head_start = (float)(size * size * (per_hit - 1) / (2 * interval));
    return correction;
}

/* The count is rounded at random, or objects of about the interval's size would gain a quarter. */
static struct amount amount_of(double size, double count, uint64_t time_ns)
{
    double dither = (double)(hash_word(time_ns) >> 11) * 0x1p-53;
    return (struct amount){(uint64_t)fmin(count * size, MAX_WEIGHT),
                           (uint32_t)fmin(count + dither, UINT32_MAX)};
}

static char *java_type_name(const char *signature)
{
    size_t length = strlen(signature);
    bool is_class = length > 2 && signature[0] == 'L' && signature[length - 1] == ';';
    AUTO_FREE char *spelling =
        is_class ? string_format("%.*s", (int)length - 2, signature + 1) : string_copy(signature);
    CLEANUP(buffer_deinit) struct buffer name = {0};
    java_class_name(&name, spelling);
    return text_printable(name.size ? buffer_text(&name) : "[unknown]");
}

/*
 * A Java allocation's leaf is the Java method. Otherwise it is the caller of the library that took
 * the sample, which the first frame is in.
 */
static void drop_sampling_frames(struct frame_list *stack, bool is_java)
{
    const struct frame *frames = stack->frames.items;
    size_t count = stack->frames.count, first = 0;
    while (is_java && first < count &&
           (frames[first].kind != FRAME_NAMED || frames[first].name->kind != KIND_JAVA))
        first++;
    if (!is_java || first == count)
        for (first = 0; first + 1 < count && frames[first].kind == FRAME_NATIVE &&
                        frames[first].binary == frames[0].binary;)
            first++;
    array_splice(&stack->frames, 0, first, 0);
}

static bool is_agents_own(const struct frame_list *stack)
{
    const struct frame *leaf = stack->frames.items;
    return stack->frames.count && leaf->kind == FRAME_NATIVE && leaf->binary &&
           text_equals(path_base_name(leaf->binary->path), AGENT_LIBRARY);
}

static struct thread *find_thread(struct process *process, const struct feed *feed,
                                  const struct sample_record *record)
{
    if (record->tid <= 0)
        return NULL;
    return feed->link->inner_pid == feed->pid && process->threads.count < SAMPLE_MAX_THREADS
               ? process_thread(process, record->tid, record->time_ns)
               : process_find_inner_thread(process, record->tid);
}

static void report_allocation(struct feed_commons *commons, const struct queued_record *record,
                              struct process *process, struct thread *thread)
{
    const struct sample_record *header = &record->header;
    struct feed *feed = record->feed;
    uint32_t interval = commons->options->allocation_interval;
    struct allocation_preamble preamble;
    struct registers registers = {.known = REGISTERS_CALLEE_SAVED | REGISTER_BIT(REGISTER_PC) |
                                           REGISTER_BIT(REGISTER_SP),
                                  .interrupted = true};
    size_t stack_offset = sizeof(preamble) + sizeof(registers.value);
    if (header->data_size < stack_offset)
        return;
    memcpy(&preamble, record->data, sizeof(preamble));
    memcpy(registers.value, record->data + sizeof(preamble), sizeof(registers.value));

    AUTO_FREE char *java_type =
        feed->is_java ? java_type_name((const char *)record->data + header->data_size) : NULL;
    double size = fmax((double)header->weight, 1), count = allocations_per_hit(size, interval);
    if (feed->is_java && is_jdk_11(process))
        count = fmax(1, count * correction_for_jdk_11(feed, header->tid, size, interval));
    struct amount amount = amount_of(size, count * fmaxf(preamble.scale, 1), header->time_ns);
    struct raw_sample raw = {
        .time_ns = header->time_ns,
        .measure = {{METRIC_ALLOCATED, UNIT_BYTES}, amount.bytes, .count = amount.count},
        .object = java_type ? java_type : NATIVE_OBJECT_TYPE,
        .cpu = header->cpu,
        .registers = registers,
        .stack = {registers.value[REGISTER_SP], record->data + stack_offset,
                  .size = header->data_size - stack_offset},
        .stack_is_full = header->stack_is_full,
    };
    struct frame_list *stack = &commons->stack;
    uint32_t flags = tracker_unwind(commons->tracker, process, thread, &raw, stack);
    drop_sampling_frames(stack, feed->is_java);
    if (!feed->is_java && is_agents_own(stack))
        return;
    struct unwound_sample sample = {&raw, stack, flags, .task = thread_task(thread)};
    tracker_record(commons->tracker, process, thread, sample);
    if (!preamble.id)
        return;
    runtime_mode_apply(commons->options->runtime_mode, &process->commons->names, stack);
    amount = amount_of(size, count * fmaxf(preamble.live_scale, 1), header->time_ns);
    commons->has_overflowed |= !live_set_add(&feed->live, preamble.id, amount, thread, &sample);
}

static void take_allocation(struct feed_commons *commons, const struct queued_record *record)
{
    struct feed *feed = record->feed;
    struct process *process = feed_follow_process(commons, feed);
    if (!tracker_samples_at(commons->tracker, record->header.time_ns) || !process ||
        process->awaits_exec || record->header.time_ns < process->subject.process_start_ns)
        return;
    struct thread *thread = find_thread(process, feed, &record->header);
    if (thread)
        report_allocation(commons, record, process, thread);
}

void feed_report(struct feed_commons *commons, const struct queued_record *record)
{
    struct feed *feed = record->feed;
    const struct sample_record *header = &record->header;
    if (header->type == SAMPLE_ALLOCATION) {
        take_allocation(commons, record);
    } else if (header->type == SAMPLE_FREED) {
        live_set_remove(&feed->live, header->weight);
        feed->freed_ns = header->time_ns;
    } else if (header->type == SAMPLE_COLLECTED) {
        if (header->time_ns / REPORTING_DELAY_NS != feed->collected_ns / REPORTING_DELAY_NS)
            feed->earlier_collected_ns = feed->collected_ns;
        feed->collected_ns = header->time_ns;
    }
}

static bool knows_last_dead(const struct feed *feed, const struct process *process, uint64_t now_ns)
{
    if (!process || process->exited_ns || feed->is_exiting || is_jdk_11(process))
        return true;
    return feed->freed_ns > feed->collected_ns ? now_ns >= feed->freed_ns + REPORTING_PAUSE_NS
                                               : now_ns >= feed->collected_ns + REPORTING_DELAY_NS;
}

uint64_t feed_record_live(struct feed_commons *commons, struct feed *feed, uint64_t now_ns)
{
    struct process *process = feed_follow_process(commons, feed);
    /* Its frees are no longer seen. */
    if (!feed->is_java && feed->link->shared->has_stopped)
        return 0;
    uint64_t until_ns = UINT64_MAX;
    if (feed->is_java)
        until_ns = knows_last_dead(feed, process, now_ns) ? feed->collected_ns
                                                          : feed->earlier_collected_ns;
    return live_set_record(&feed->live, commons->tracker, process, until_ns, now_ns);
}
