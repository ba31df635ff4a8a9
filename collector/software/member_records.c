/* Turns what the two samplers deliver into events. */
#include "collector/software/member.h"

#include "common/text.h"

#define MAX_WEIGHT_NS (3600 * NS_PER_S)

enum {
    MAX_SENT_MAPS_SIZE = 64 << 20,
    MAX_CPUS = 8192,
};

_Static_assert((int)SAMPLE_REGISTER_COUNT == REGISTER_COUNT, "a sample has all registers");

static void add_sample(struct member *member, struct member_thread *thread, struct event *sample)
{
    sample->time_ns = MAX(sample->time_ns, thread->begun_ns);
    member_name_thread(member, thread, NULL, sample->time_ns);
    member->sampled_tid = thread->tid;
    member->has_new_samples = true;
    /* It is for the next drain, and may be in a library that came after this one's look. */
    member->has_other_samples |= sample->time_ns >= member->family->now_ns;
    event_queue_add(&member->family->queue, sample);
}

void member_take_traced_sample(struct member *member, struct event *sample)
{
    struct member_thread *thread = map_get(&member->threads.by_tid, sample->tid);
    if (thread && member->sampler == SAMPLER_PTRACE && sample->time_ns >= member->begun_ns) {
        member->family->used_ptrace = true;
        add_sample(member, thread, sample);
    } else {
        free(sample);
    }
}

static void take_sample(struct member *member, const struct sample_record *record,
                        const uint8_t *data, struct measure measure)
{
    struct registers registers = {.known = REGISTERS_ALL, .interrupted = true};
    if (record->data_size < sizeof(registers.value))
        return;
    memcpy(registers.value, data, sizeof(registers.value));
    size_t size = MIN(record->data_size - sizeof(registers.value), (size_t)SAMPLE_MAX_STACK_SIZE);
    struct member_thread *thread = member_inner_thread(member, record->tid, record->time_ns);
    struct event *event =
        event_create(EVENT_SAMPLE, record->time_ns, member->pid, thread->tid, size);
    memcpy(event->data, data + sizeof(registers.value), size);
    event->sample = (struct raw_sample){.measure = measure,
                                        .cpu = record->cpu < MAX_CPUS ? record->cpu : 0,
                                        .registers = registers,
                                        .stack.size = size,
                                        .stack_is_full = record->stack_is_full};
    add_sample(member, thread, event);
}

static void take_mappings(struct member *member, const struct sample_record *record,
                          const uint8_t *data)
{
    struct member_mappings *mappings = &member->mappings;
    if (record->weight == 0)
        mappings->sent.size = 0;
    if (record->weight != mappings->sent.size || mappings->sent.size > MAX_SENT_MAPS_SIZE)
        return;
    if (record->data_size) {
        buffer_append(&mappings->sent, data, record->data_size);
        return;
    }
    member_report_mappings(member, buffer_text(&mappings->sent), false);
    buffer_deinit(&mappings->sent);
    mappings->epoch_ns = record->time_ns;
    mappings->was_sent = true;
}

static void take_thread_end(struct member *member, const struct sample_record *record,
                            const char *name)
{
    struct member_thread *thread = member_inner_thread(member, record->tid, record->time_ns);
    member_name_thread(member, thread, name, record->time_ns);
    member_end_thread(member, thread, record->time_ns);
}

static bool has_room_for(const struct member *member, pid_t inner_tid)
{
    const struct member_threads *threads = &member->threads;
    bool is_nested = member->link->inner_pid != member->pid;
    return threads->by_tid.count < SAMPLE_MAX_THREADS ||
           map_get(is_nested ? &threads->by_inner_tid : &threads->by_tid, inner_tid);
}

static void take_record(void *context, const struct sample_record *record, const char *name,
                        const uint8_t *data)
{
    struct member *member = context;
    if (record->type == SAMPLE_MAPS)
        take_mappings(member, record, data);
    else if (record->type == SAMPLE_CHANNEL_OPENED &&
             text_equals(name, tracker_agent_token(member->family->tracker)))
        member_add_event(member, EVENT_CHANNEL, record->time_ns, member->pid, NULL);
    else if (record->tid <= 0)
        return;
    else if (!has_room_for(member, record->tid))
        member->family->lost += record->type == SAMPLE_CPU_TIME;
    else if (record->type == SAMPLE_THREAD_BEGIN)
        member_inner_thread(member, record->tid, record->time_ns);
    else if (record->type == SAMPLE_THREAD_END)
        take_thread_end(member, record, name);
    else if (record->type == SAMPLE_CPU_TIME)
        take_sample(
            member, record, data,
            (struct measure){CPU_TIME_METRIC, .weight = MIN(record->weight, MAX_WEIGHT_NS)});
}

void member_take_records(struct member *member)
{
    if (!member->link)
        return;
    uint64_t lost = sample_link_drain(member->link, take_record, member);
    member->family->lost += lost;
    member->has_new_samples |= lost > 0;
}
