#include "collector/perf_data/perf_sample.h"

#include "collector/perf/registers_x86_64.h"
#include "common/text.h"

enum {
    WORD = sizeof(uint64_t),
    BRANCH_SIZE = 3 * WORD,
    /* Newer than some headers that prof is built with. */
    FORMAT_LOST = 1 << 4,
    BRANCH_HW_INDEX = 1 << 17,
    BRANCH_COUNTERS = 1 << 19,
};

static size_t size_of_fields(uint64_t present, uint64_t fields)
{
    return WORD * (size_t)__builtin_popcountll(present & fields);
}

static struct perf_file_event *event_with_id_at(const struct perf_file *file, struct cursor body,
                                                size_t offset)
{
    cursor_seek(&body, offset);
    return map_get(&file->event_of_id, cursor_u64(&body)) ?: file->events.items[0];
}

/* perf makes sure that all its events have their id in the same place. */
static struct perf_file_event *event_of_sample(const struct perf_file *file, struct cursor body)
{
    uint64_t type = file->events.items[0]->attributes.sample_type;
    if (type & PERF_SAMPLE_IDENTIFIER)
        return event_with_id_at(file, body, 0);
    if (!(type & PERF_SAMPLE_ID))
        return file->events.items[0];
    return event_with_id_at(file, body,
                            size_of_fields(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                     PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
}

uint64_t perf_file_record_time_ns(const struct perf_file *file, const uint8_t *record)
{
    struct perf_event_header header;
    struct cursor body = perf_file_record_open(record, &header);
    const struct perf_event_attr *attributes = &file->events.items[0]->attributes;
    if (attributes->sample_type & PERF_SAMPLE_IDENTIFIER)
        attributes = &event_with_id_at(file, body, body.size - WORD)->attributes;
    if (!attributes->sample_id_all || !(attributes->sample_type & PERF_SAMPLE_TIME))
        return 0;
    cursor_seek(&body, body.size - size_of_fields(attributes->sample_type,
                                                  PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                                      PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                                      PERF_SAMPLE_IDENTIFIER));
    return cursor_u64(&body);
}

/* A count that cannot be right is still too large after this, and cannot overflow. */
static size_t read_count(struct cursor *in)
{
    return MIN(cursor_u64(in), (uint64_t)UINT16_MAX);
}

static void read_counters(struct cursor *in, uint64_t format, struct perf_file_sample *sample)
{
    size_t count = format & PERF_FORMAT_GROUP ? read_count(in) : 1;
    cursor_bytes(in, size_of_fields(format, PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                PERF_FORMAT_TOTAL_TIME_RUNNING));
    sample->counter_size = WORD + size_of_fields(format, PERF_FORMAT_ID | FORMAT_LOST);
    struct cursor counters = cursor_slice(in, count * sample->counter_size);
    if (format & PERF_FORMAT_GROUP && format & PERF_FORMAT_ID)
        sample->counters = counters;
}

static void read_registers(struct cursor *in, uint64_t mask, bool is_native,
                           struct registers *registers)
{
    uint64_t abi = cursor_u64(in);
    for (unsigned number = 0; abi != PERF_SAMPLE_REGS_ABI_NONE && number < 64; number++) {
        if (!(mask >> number & 1))
            continue;
        uint64_t value = cursor_u64(in);
        for (size_t i = 0; i < COUNT_OF(sampled_registers); i++)
            if (sampled_registers[i].perf_number == number)
                register_set(registers, sampled_registers[i].id, value);
    }
    if (!is_native || abi != PERF_SAMPLE_REGS_ABI_64 ||
        !register_is_known(registers, REGISTER_PC) || !register_is_known(registers, REGISTER_SP))
        registers->known = 0;
    registers->interrupted = true;
}

static void read_stack(struct cursor *in, struct raw_sample *raw)
{
    uint64_t room = cursor_u64(in);
    raw->stack.address = raw->registers.value[REGISTER_SP];
    raw->stack.bytes = cursor_bytes(in, room);
    uint64_t copied = room ? cursor_u64(in) : 0;
    raw->stack.size = MIN(room, copied);
    raw->stack_is_full = copied == room;
}

bool perf_file_sample_read(const struct perf_file *file, const uint8_t *record,
                           struct perf_file_sample *sample)
{
    struct perf_event_header header;
    struct cursor in = perf_file_record_open(record, &header);
    *sample = (struct perf_file_sample){
        .event = event_of_sample(file, in),
        .is_in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
    };
    const struct perf_event_attr *attributes = &sample->event->attributes;
    uint64_t type = attributes->sample_type;
    cursor_bytes(&in, size_of_fields(type, PERF_SAMPLE_IDENTIFIER));
    sample->address = cursor_uint(&in, size_of_fields(type, PERF_SAMPLE_IP));
    uint64_t ids = cursor_uint(&in, size_of_fields(type, PERF_SAMPLE_TID));
    sample->raw.pid = (pid_t)ids;
    sample->raw.tid = (pid_t)(ids >> 32);
    sample->raw.time_ns = cursor_uint(&in, size_of_fields(type, PERF_SAMPLE_TIME));
    cursor_bytes(&in,
                 size_of_fields(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
    sample->raw.cpu = (uint32_t)cursor_uint(&in, size_of_fields(type, PERF_SAMPLE_CPU));
    sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(&in)
                     : attributes->freq        ? 1
                                               : attributes->sample_period;
    if (type & PERF_SAMPLE_READ)
        read_counters(&in, attributes->read_format, sample);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->chain = cursor_slice(&in, WORD * read_count(&in));
    if (type & PERF_SAMPLE_RAW)
        cursor_bytes(&in, cursor_u32(&in));
    if (type & PERF_SAMPLE_BRANCH_STACK) {
        uint64_t branch_type = attributes->branch_sample_type;
        size_t size = BRANCH_SIZE + size_of_fields(branch_type, BRANCH_COUNTERS);
        cursor_bytes(&in, read_count(&in) * size + size_of_fields(branch_type, BRANCH_HW_INDEX));
    }
    if (type & PERF_SAMPLE_REGS_USER)
        read_registers(&in, attributes->sample_regs_user, text_equals(file->architecture, "x86_64"),
                       &sample->raw.registers);
    if (type & PERF_SAMPLE_STACK_USER)
        read_stack(&in, &sample->raw);
    else
        sample->raw.registers.known = 0;
    return !in.failed;
}
