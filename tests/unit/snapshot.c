#include "tests/unit/snapshot.h"

#include "collector/process/process_jvm.h"
#include "collector/procfs.h"
#include "collector/record/frame_namer.h"
#include "common/clock.h"
#include "common/text.h"

enum {
    MAX_OPEN_FILES = 256
};

void rig_init(struct rig *rig)
{
    *rig = (struct rig){.unwinder = unwinder_create(true)};
    binary_store_init(&rig->commons.binaries, MAX_OPEN_FILES, binary_names_destroy);
    name_pool_init(&rig->commons.names);
}

void rig_deinit(struct rig *rig)
{
    unwinder_destroy(rig->unwinder);
    array_deinit(&rig->stack.frames);
    binary_store_deinit(&rig->commons.binaries);
    name_pool_deinit(&rig->commons.names);
}

void rig_unwind(struct rig *rig, struct process *process, const struct raw_sample *sample)
{
    target_memory_refresh(&process->memory);
    process_jvm_start_reader(process);
    if (process->jvm.reader)
        hotspot_refresh(process->jvm.reader);
    /* The thread stands still, so nothing that we read is newer than the sample. */
    struct raw_sample current = *sample;
    current.time_ns = monotonic_ns() + NS_PER_S;
    struct unwind_target target = {.space = &process->space,
                                   .code_map = &process->code_map,
                                   .jvm = process->jvm.reader,
                                   .trail = rig->trail};
    rig->flags = unwinder_run(rig->unwinder, &target, &current, &rig->stack);
}

void rig_describe(const struct rig *rig, struct buffer *out)
{
    array_for_each(frame, &rig->stack.frames) {
        if (frame->kind == FRAME_NATIVE)
            buffer_printf(out, "  %s+0x%lx\n", path_base_name(frame->binary->path), frame->address);
        else
            buffer_printf(out, "  %s:%u tier %u%s\n", frame->name->name, frame->line, frame->tier,
                          frame->inlined ? " inlined" : "");
    }
}

bool rig_stack_is_whole(const struct rig *rig)
{
    return rig->stack.frames.items[rig->stack.frames.count - 1].kind == FRAME_NATIVE;
}

static void put_bytes(struct buffer *out, uint64_t address, const void *bytes, size_t size)
{
    buffer_append_varint(out, address);
    buffer_append_varint(out, size);
    buffer_append(out, bytes, size);
}

static struct stack_copy get_bytes(struct cursor *in)
{
    struct stack_copy piece = {.address = cursor_varint(in)};
    piece.size = cursor_varint(in);
    piece.bytes = cursor_bytes(in, piece.size);
    return piece.bytes ? piece : (struct stack_copy){0};
}

static void put_mapping(void *out, const struct mapping_event *mapping, bool executable)
{
    if (!executable)
        return;
    buffer_append_byte(out, 1);
    buffer_append(out, mapping, offsetof(struct mapping_event, path));
    buffer_append(out, mapping->path, strlen(mapping->path) + 1);
}

struct recording {
    struct target_memory live;
    struct buffer *out;
};

static ssize_t read_and_record(void *context, const struct memory_range *ranges, size_t count)
{
    struct recording *recording = context;
    size_t total = target_read_ranges(&recording->live, ranges, count);
    for (size_t i = 0, left = total; left > 0; left -= MIN(left, ranges[i++].size))
        put_bytes(recording->out, ranges[i].address, ranges[i].bytes, MIN(left, ranges[i].size));
    return (ssize_t)total;
}

void snapshot_capture(struct rig *rig, const struct raw_sample *sample, struct buffer *out)
{
    buffer_append(out, sample->registers.value, sizeof(sample->registers.value));
    put_bytes(out, sample->stack.address, sample->stack.bytes, sample->stack.size);
    procfs_read_mappings(sample->pid, put_mapping, out);
    buffer_append_byte(out, 0);

    struct process *process = process_create(&rig->commons, sample->pid, 0);
    struct recording recording = {.out = out};
    target_memory_init(&recording.live, sample->pid);
    process->memory.source = read_and_record;
    process->memory.context = &recording;
    process_read_procfs(process);
    rig_unwind(rig, process, sample);
    process_destroy(process);
}

struct recorded {
    ARRAY(struct stack_copy) pieces;
};

static ssize_t read_recorded(void *context, const struct memory_range *ranges, size_t count)
{
    const struct recorded *recorded = context;
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const struct stack_copy *found = NULL;
        array_for_each(piece, &recorded->pieces)
            if (ranges[i].size <= piece->size &&
                ranges[i].address - piece->address <= piece->size - ranges[i].size)
                found = piece;
        if (!found)
            break;
        memcpy(ranges[i].bytes, found->bytes + (ranges[i].address - found->address),
               ranges[i].size);
        total += ranges[i].size;
    }
    return (ssize_t)total;
}

bool snapshot_replay(struct rig *rig, const struct buffer *snapshot, size_t stack_limit)
{
    struct cursor in = cursor_over(snapshot->data, snapshot->size);
    struct raw_sample sample = {.registers = {.known = REGISTERS_ALL, .interrupted = true}};
    cursor_copy(&in, sample.registers.value, sizeof(sample.registers.value));
    sample.stack = get_bytes(&in);
    sample.stack_is_full = sample.stack.size > stack_limit;
    sample.stack.size = MIN(sample.stack.size, stack_limit);

    struct process *process = process_create(&rig->commons, -1, 0);
    while (cursor_u8(&in)) {
        struct mapping_event mapping;
        cursor_copy(&in, &mapping, offsetof(struct mapping_event, path));
        mapping.path = cursor_string(&in);
        process_map(process, &mapping);
    }
    process->jvm.has_code_cache = true;

    struct recorded recorded = {0};
    while (cursor_left(&in))
        array_push(&recorded.pieces, get_bytes(&in));
    process->memory.source = read_recorded;
    process->memory.context = &recorded;
    if (!in.failed)
        rig_unwind(rig, process, &sample);
    process_destroy(process);
    array_deinit(&recorded.pieces);
    return !in.failed;
}
