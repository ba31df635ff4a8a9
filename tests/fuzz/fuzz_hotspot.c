/*
 * The HotSpot reader and the unwinder. The input is a script that damages a real JVM's memory,
 * registers and stack, and has them read in between. That JVM is captured on the first run and
 * kept beside this program, since a finding holds only for the memory that it was found in.
 */
#include "collector/hotspot/blockers.h"
#include "collector/hotspot/pauses.h"
#include "collector/process/process_jvm.h"
#include "collector/procfs.h"
#include "collector/unwind/runtime_mode.h"
#include "common/clock.h"
#include "common/hash.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/jvm_image.h"
#include "tests/unit/snapshot.h"

enum {
    /* What can be read: each sample's frames, and then these. */
    TOPIC_TABLES = IMAGE_SAMPLES,
    TOPIC_THREADS,
    TOPIC_COUNT,

    SAMPLES_UNTIL_HOT = 4,
    SELDOM = 0xa5, /* an operand that few inputs have */
};

enum action {
    CHOOSE_SAMPLE,
    DAMAGE_FRAMES,
    DAMAGE_CODE,
    DAMAGE_REGISTER,
    DAMAGE_STACK,
    DAMAGE_TABLES,
    DAMAGE_THREADS,
    UNWIND,
    UNWIND_CUT_SHORT,
    UNWIND_AS_OTHER_JIT,
    READ_THREADS,
    ACTION_COUNT
};

static struct jvm_image image;
static struct rig rig;
/* Where the undamaged JVM is read, since damage anywhere else would be wasted. */
static ARRAY(struct memory_range) reads[TOPIC_COUNT];

struct session {
    struct process *process;
    size_t number; /* of the sample */
    struct image_sample sample;
    struct deep_stack deep;
    struct trail trail;
    uint64_t drain;
    bool has_read_threads;
    int noted_topic; /* or -1 */
    ARRAY(struct old_byte {
        uint8_t *place;
        uint8_t value;
    }) undo;
};

static ssize_t read_memory(void *context, const struct memory_range *ranges, size_t count)
{
    const struct session *session = context;
    const struct image_sample *sample = &image.samples.at[session->number];
    size_t total = 0;
    for (const struct memory_range *range = ranges; range < ranges + count; range++) {
        if (session->noted_topic >= 0 && range->size)
            array_push(&reads[session->noted_topic], *range);
        size_t offset = range->address - sample->registers.value[REGISTER_SP], size;
        if (offset < sample->stack_size)
            memcpy(range->bytes, sample->stack + offset,
                   size = MIN(range->size, sample->stack_size - offset));
        else
            size = jvm_image_read(&image, *range);
        total += size;
        if (size < range->size)
            break;
    }
    return (ssize_t)total;
}

static void map_if_code(void *process, const struct mapping_event *mapping, bool executable)
{
    if (executable)
        process_map(process, mapping);
}

static void choose_sample(struct session *session, size_t number)
{
    session->number = number % IMAGE_SAMPLES;
    session->sample = image.samples.at[session->number];
}

static void session_init(struct session *session)
{
    *session = (struct session){process_create(&rig.commons, -1, 0), .noted_topic = -1};
    session->process->memory.source = read_memory;
    session->process->memory.context = session;
    AUTO_FREE char *maps = string_copy(buffer_text(&image.maps));
    procfs_parse_mappings(maps, map_if_code, session->process);
    session->process->jvm.has_code_cache = true;
    choose_sample(session, 0);
}

static void session_deinit(struct session *session)
{
    process_destroy(session->process);
    deep_stack_deinit(&session->deep);
    trail_deinit(&session->trail);
    for (size_t i = session->undo.count; i-- > 0;)
        *session->undo.items[i].place = session->undo.items[i].value;
    array_deinit(&session->undo);
    name_pool_sweep(&rig.commons.names);
}

static struct hotspot *refreshed_reader(struct session *session)
{
    struct process *process = session->process;
    target_memory_refresh(&process->memory);
    process_jvm_start_reader(process);
    if (process->jvm.reader)
        hotspot_refresh(process->jvm.reader);
    return process->jvm.reader;
}

static void unwind(struct session *session, struct hotspot *jvm, size_t stack_limit)
{
    const struct image_sample *taken = &session->sample;
    size_t size = MIN(taken->stack_size, stack_limit);
    AUTO_FREE uint8_t *stack = alloc_copy(taken->stack, size);
    struct raw_sample sample = {.time_ns = monotonic_ns() + NS_PER_S,
                                .registers = taken->registers,
                                .stack = {taken->registers.value[REGISTER_SP], stack, .size = size},
                                .stack_is_full = size == stack_limit};
    struct process *process = session->process;
    struct unwind_target target = {&process->space,        &process->code_map,        jvm,
                                   .deep = &session->deep, .drain = ++session->drain, process->jit,
                                   &session->trail};
    unwinder_run(rig.unwinder, &target, &sample, &rig.stack);
    FUZZ_CHECK(rig.stack.frames.count > 0 &&
               rig.stack.frames.count <= MAX_STACK_DEPTH + MAX_INLINE_DEPTH + 1);
    array_for_each(frame, &rig.stack.frames)
        FUZZ_CHECK(frame->kind == FRAME_NATIVE ? frame->binary->path : frame->name->name);
}

/* Code that another runtime has reported is followed instruction by instruction. */
static void unwind_as_other_jit(struct session *session, struct cursor *script)
{
    static const char *const spellings[] = {"f", "py::f", "JS:*f", "void [A] B::C()"};
    const char *spelling = spellings[cursor_u8(script) % COUNT_OF(spellings)];
    struct jit_report report = {.spelling = cursor_over(spelling, strlen(spelling))};
    report.address = session->sample.registers.value[REGISTER_PC] - cursor_u8(script);
    report.size = cursor_u16(script);
    jit_map_add(&session->process->jit->listed, &report);
    target_memory_refresh(&session->process->memory);
    unwind(session, NULL, SIZE_MAX);
}

static bool wants_name(UNUSED void *context, UNUSED uint32_t tid)
{
    return true;
}

static bool knows_name(UNUSED void *context, UNUSED uint32_t tid, UNUSED const char *name)
{
    return false;
}

static void take_name(void *blockers, uint32_t tid, const char *name, UNUSED bool is_doubtful)
{
    struct blocker blocker;
    blockers_read(blockers, tid, &blocker);
    FUZZ_CHECK(name[0] && strlen(blocker.name) < sizeof(blocker.name));
}

static void take_pause(UNUSED void *context, UNUSED enum span_kind kind, const char *name,
                       uint64_t start_ns, uint64_t end_ns)
{
    FUZZ_CHECK(name && start_ns <= end_ns);
}

/* Once at most, since its symbols take longer to find than all else. */
static void read_threads(struct session *session)
{
    struct hotspot *jvm = session->has_read_threads ? NULL : refreshed_reader(session);
    if (!jvm)
        return;
    session->has_read_threads = true;
    struct blockers *blockers = blockers_create(jvm);
    hotspot_read_thread_names(
        jvm, &(struct thread_name_visitor){wants_name, knows_name, take_name, blockers});
    take_name(blockers, image.samples.tid, "main", false);
    blockers_destroy(blockers);
    struct pauses *pauses = pauses_create(jvm);
    pauses_poll(pauses, take_pause, NULL);
    pauses_destroy(pauses);
    hotspot_sweep(jvm);
}

/* Any number is easy to refuse, so most changes give what looks much like the truth. */
static uint64_t changed(uint64_t word, struct cursor *script)
{
    uint8_t how = cursor_u8(script), operand = cursor_u8(script);
    unsigned shift = 8 * (how / 8 % 8);
    const struct image_sample *other = &image.samples.at[operand % IMAGE_SAMPLES];
    uint64_t of_stack;
    memcpy(&of_stack, other->stack + how / 8 * sizeof(word), sizeof(word));
    switch (how % 8) {
    case 0:
        return word + ((uint64_t)(int8_t)operand << shift);
    case 1:
        return word + (int8_t)operand * sizeof(word);
    case 2:
        return word & ~(UINT64_MAX >> operand % 64 << shift);
    case 3:
        return word | UINT64_MAX >> operand % 64 << shift;
    case 4:
        return other->registers.value[how / 8 % REGISTER_COUNT];
    case 5:
        return of_stack;
    case 6:
        return other->registers.value[REGISTER_PC];
    default:
        return (word & ~(UINT64_C(0xff) << shift)) | (uint64_t)operand << shift;
    }
}

static void write_memory(struct session *session, uint64_t address, struct cursor bytes)
{
    for (uint8_t *place; cursor_left(&bytes) && (place = jvm_image_byte(&image, address++));) {
        array_push(&session->undo, (struct old_byte){place, *place});
        *place = cursor_u8(&bytes);
    }
}

static void damage_memory(struct session *session, size_t topic, struct cursor *script)
{
    size_t index = cursor_u16(script), offset = cursor_u8(script) * sizeof(uint32_t);
    if (reads[topic].count == 0)
        return;
    const struct memory_range *range = &reads[topic].items[index % reads[topic].count];
    uint64_t address = range->address + offset % range->size, word = 0;
    jvm_image_read(&image, (struct memory_range){address, &word, sizeof(word)});
    word = changed(word, script);
    write_memory(session, address, cursor_over(&word, sizeof(word)));
}

static void act(struct session *session, struct cursor *script)
{
    uint64_t *registers = session->sample.registers.value, word;
    uint8_t action = cursor_u8(script) % ACTION_COUNT, operand = cursor_u8(script);
    switch (action) {
    case CHOOSE_SAMPLE:
        choose_sample(session, operand);
        break;
    case DAMAGE_FRAMES:
        damage_memory(session, session->number, script);
        break;
    case DAMAGE_CODE:
        write_memory(session, registers[REGISTER_PC] + (int8_t)operand,
                     cursor_slice(script, cursor_u8(script) % 16));
        break;
    case DAMAGE_REGISTER:
        registers[operand % REGISTER_COUNT] = changed(registers[operand % REGISTER_COUNT], script);
        break;
    case DAMAGE_STACK:
        memcpy(&word, session->sample.stack + operand * sizeof(word), sizeof(word));
        word = changed(word, script);
        memcpy(session->sample.stack + operand * sizeof(word), &word, sizeof(word));
        break;
    case DAMAGE_TABLES:
    case DAMAGE_THREADS:
        damage_memory(session, action == DAMAGE_TABLES ? TOPIC_TABLES : TOPIC_THREADS, script);
        break;
    case UNWIND:
        unwind(session, refreshed_reader(session), SIZE_MAX);
        break;
    case UNWIND_CUT_SHORT:
        unwind(session, refreshed_reader(session), operand * sizeof(word));
        break;
    case UNWIND_AS_OTHER_JIT:
        unwind_as_other_jit(session, script);
        break;
    default:
        if (operand == SELDOM)
            read_threads(session);
    }
}

/* Returns whether a sample's stack is whole, and has Java frames. */
static bool note_reads(int topic)
{
    CLEANUP(session_deinit) struct session session;
    session_init(&session);
    if (topic != TOPIC_TABLES)
        refreshed_reader(&session);
    reads[topic].count = 0;
    session.noted_topic = topic;
    choose_sample(&session, topic);
    if (topic == TOPIC_THREADS)
        read_threads(&session);
    if (topic >= IMAGE_SAMPLES)
        return refreshed_reader(&session);
    for (int i = 0; i < SAMPLES_UNTIL_HOT; i++)
        unwind(&session, refreshed_reader(&session), SIZE_MAX);
    return rig_stack_is_whole(&rig) && stack_has_java_frame(&rig.stack);
}

/* Not if it is of a JDK that has since been replaced. */
static bool image_is_sound(void)
{
    size_t sound = 0;
    for (int topic = 0; topic < TOPIC_COUNT; topic++)
        sound += note_reads(topic);
    return sound > TOPIC_COUNT / 4;
}

static void prepare(void)
{
    const char *home = getenv("JAVA_HOME") ?: "";
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *path = string_format("%s-%lx.jvm", program, hash_bytes(home, strlen(home)));
    rig_init(&rig);
    if (jvm_image_load(&image, path) && image_is_sound())
        return;
    jvm_image_deinit(&image);
    jvm_image_capture(&image);
    FUZZ_CHECK(image_is_sound());
    jvm_image_save(&image, path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!rig.unwinder)
        prepare();
    size_t names = rig.commons.names.names.count;
    struct session session;
    session_init(&session);
    for (struct cursor script = cursor_over(data, size); cursor_left(&script);)
        act(&session, &script);
    unwind(&session, refreshed_reader(&session), SIZE_MAX);
    session_deinit(&session);
    FUZZ_CHECK(rig.commons.names.names.count == names);
    return 0;
}
