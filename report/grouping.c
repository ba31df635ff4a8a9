#include "report/grouping.h"

#include "common/hash.h"
#include "result/vocabulary.h"

static uint64_t identify_function(const struct result *result, struct subject subject)
{
    return result_frame(result, subject.frame)->function;
}

static uint64_t identify_module(const struct result *result, struct subject subject)
{
    bool is_marker = frame_function(result, subject.frame)->kind == KIND_MARKER;
    return is_marker ? UINT64_MAX : result_frame(result, subject.frame)->module;
}

static uint64_t identify_class(const struct result *result, struct subject subject)
{
    return hash_bytes(frame_owner_name(result, subject.frame),
                      frame_class_length(result, subject.frame));
}

static uint64_t identify_package(const struct result *result, struct subject subject)
{
    if (frame_function(result, subject.frame)->kind != KIND_JAVA)
        return 0;
    return hash_bytes(frame_owner_name(result, subject.frame),
                      frame_package_length(result, subject.frame));
}

static uint64_t identify_tier(const struct result *result, struct subject subject)
{
    return (uintptr_t)frame_tier_name(result, subject.frame);
}

static uint64_t identify_source_file(const struct result *result, struct subject subject)
{
    return frame_line_file(result, subject.frame);
}

/* Code without lines stays apart by function: one row for all of it would say nothing. */
static uint64_t identify_line(const struct result *result, struct subject subject)
{
    uint64_t line = result_frame(result, subject.frame)->line;
    return line ? line << 32 | frame_line_file(result, subject.frame)
                : identify_function(result, subject);
}

/* Addresses recur from module to module, and the JIT reuses them. */
static uint64_t identify_address(const struct result *result, struct subject subject)
{
    const struct frame_row *frame = result_frame(result, subject.frame);
    return hash_word(hash_word(frame->address) ^ frame->function);
}

static uint64_t identify_thread(UNUSED const struct result *result, struct subject subject)
{
    return subject.thread;
}

static uint64_t identify_thread_kind(const struct result *result, struct subject subject)
{
    return result_thread_name(result, subject.thread)->kind;
}

static uint64_t identify_process(const struct result *result, struct subject subject)
{
    return result_thread(result, subject.thread)->process;
}

/* Equal strings of a result have one address. */
static uint64_t identify_container(const struct result *result, struct subject subject)
{
    return (uintptr_t)result_fact(result, identify_process(result, subject), FACT_CONTAINER);
}

static uint64_t identify_rank(const struct result *result, struct subject subject)
{
    return (uintptr_t)process_rank(result, identify_process(result, subject));
}

static uint64_t identify_cpu(UNUSED const struct result *result, struct subject subject)
{
    return subject.traits.cpu;
}

static uint64_t identify_task(UNUSED const struct result *result, struct subject subject)
{
    return subject.traits.task;
}

static uint64_t identify_object(UNUSED const struct result *result, struct subject subject)
{
    return subject.traits.object;
}

static uint64_t identify_wait(UNUSED const struct result *result, struct subject subject)
{
    return subject.traits.wait;
}

static uint64_t identify_holder(UNUSED const struct result *result, struct subject subject)
{
    return subject.traits.peer;
}

const struct group_key group_keys[KEY_COUNT] = {
    [KEY_FUNCTION] = {"function", "A function or Java method, however it was compiled.",
                      identify_function, SCOPE_FRAME, .field = FIELD_FUNCTION,
                      .label = FIELD_FUNCTION_LABEL,
                      .details = {FIELD_MODULE, FIELD_FULL_NAME, FIELD_KIND, FIELD_FILE, FIELD_PATH,
                                  FIELD_START_ADDRESS},
                      .aliases = {FIELD_FULL_NAME}},
    [KEY_MODULE] = {"module", "An executable, a library, the kernel or a kind of Java code.",
                    identify_module, SCOPE_FRAME, .field = FIELD_MODULE,
                    .details = {FIELD_MODULE_PATH}, .aliases = {FIELD_MODULE_PATH}},
    [KEY_CLASS] = {"class", "A Java class, or a C++ class or namespace.", identify_class,
                   SCOPE_FRAME, .field = FIELD_CLASS},
    [KEY_JAVA_PACKAGE] = {"java-package", "A Java package.", identify_package, SCOPE_FRAME,
                          .field = FIELD_PACKAGE},
    [KEY_TIER] = {"tier", "How the code ran: interpreted, C1, C2, native, kernel or stub.",
                  identify_tier, SCOPE_FRAME, .is_leaf_only = true, .field = FIELD_TIER},
    [KEY_SOURCE_FILE] = {"source-file", "A source file.", identify_source_file, SCOPE_FRAME,
                         .field = FIELD_SOURCE_FILE, .details = {FIELD_LINE_PATH},
                         .aliases = {FIELD_SOURCE_NAME}},
    [KEY_SOURCE_LINE] = {"source-line", "A line of a source file.", identify_line, SCOPE_FRAME,
                         .field = FIELD_LINE, .label = FIELD_LINE_LABEL,
                         .details = {FIELD_LINE_FILE, FIELD_LINE_PATH, FIELD_FUNCTION,
                                     FIELD_FUNCTION_LABEL, FIELD_MODULE},
                         .aliases = {FIELD_LINE_LABEL}},
    [KEY_ADDRESS] = {"address", "An instruction.", identify_address, SCOPE_FRAME,
                     .is_leaf_only = true, .field = FIELD_ADDRESS,
                     .details = {FIELD_FUNCTION, FIELD_FUNCTION_LABEL, FIELD_MODULE,
                                 FIELD_LINE_FILE, FIELD_LINE, FIELD_LINE_LABEL}},
    [KEY_THREAD] = {"thread", "A thread, with its name and id.", identify_thread, SCOPE_THREAD,
                    .field = FIELD_THREAD,
                    .details = {FIELD_TID, FIELD_THREAD_KIND, FIELD_PROCESS, FIELD_PID},
                    .aliases = {FIELD_THREAD_NAME, FIELD_TID}},
    [KEY_THREAD_KIND] = {"thread-kind", "Application, JIT, GC or other JVM threads.",
                         identify_thread_kind, SCOPE_THREAD, .field = FIELD_THREAD_KIND},
    [KEY_PROCESS] = {"process", "A process; a JVM's name includes its main class.",
                     identify_process, SCOPE_THREAD, .field = FIELD_PROCESS, .details = {FIELD_PID},
                     .aliases = {FIELD_PID}},
    [KEY_CONTAINER] = {"container", "A container, or the host.", identify_container, SCOPE_THREAD,
                       .field = FIELD_CONTAINER},
    [KEY_RANK] = {"rank", "A rank of an MPI job.", identify_rank, SCOPE_THREAD,
                  .field = FIELD_RANK},
    [KEY_CPU] = {"cpuid", "A logical CPU.", identify_cpu, SCOPE_SAMPLE, .field = FIELD_CPU,
                 .aliases = {FIELD_CPU_NUMBER}},
    [KEY_TASK] = {"task", "The innermost of the tasks that the program has named.", identify_task,
                  SCOPE_SAMPLE, .field = FIELD_TASK},
    [KEY_SYNC_OBJECT] = {"sync-obj", "The lock or other object that a thread waited for.",
                         identify_object, SCOPE_SAMPLE, .field = FIELD_SYNC_OBJECT},
    [KEY_OBJECT_TYPE] = {"object-type", "The type that was allocated.", identify_object,
                         SCOPE_SAMPLE, .field = FIELD_OBJECT_TYPE},
    [KEY_FILE] = {"file", "The file or socket that was read or written.", identify_object,
                  SCOPE_SAMPLE, .field = FIELD_IO_FILE},
    [KEY_WAIT_KIND] = {"wait-kind", "Why a thread waited: lock, sleep, io, cpu, idle or other.",
                       identify_wait, SCOPE_SAMPLE, .field = FIELD_WAIT_KIND},
    [KEY_HOLDER] = {"holder", "The thread that held the lock.", identify_holder, SCOPE_SAMPLE,
                    .field = FIELD_HOLDER, .details = {FIELD_HOLDER_TID},
                    .aliases = {FIELD_HOLDER_NAME, FIELD_HOLDER_TID}},
};

uint64_t group_key_identify(enum key_id key, const struct result *result, struct subject subject)
{
    return group_keys[key].identify(result, subject);
}

unsigned grouping_bits(const struct grouping *grouping)
{
    unsigned bits = 0;
    for (size_t i = 0; i < grouping->count; i++)
        bits |= KEY_BIT(grouping->keys[i]);
    return bits;
}

bool grouping_has(const struct grouping *grouping, enum key_id key)
{
    return grouping_bits(grouping) & KEY_BIT(key);
}

/* Splits the groups further by one key. */
static void refine(struct partition *partition, size_t member_count, const struct group_key *key,
                   const struct result *result)
{
    CLEANUP(row_table_deinit) struct row_table groups;
    row_table_init(&groups, sizeof(uint64_t[2]), sizeof(uint64_t[2]));
    enum {
        RECENT_IDENTITIES = 1 << 14
    };
    AUTO_FREE uint32_t *recents = alloc_zeroed(RECENT_IDENTITIES, sizeof(uint32_t));
    for (uint32_t id = 0; id < member_count; id++) {
        uint64_t identity[2] = {partition->group_of[id],
                                key->identify(result, subject_in_scope(key->scope, id))};
        /* Identities are mostly small ids, which this nearly always remembers. */
        uint32_t *recent = &recents[identity[1] % RECENT_IDENTITIES];
        if (memcmp(row_table_at(&groups, *recent), identity, sizeof(identity)) != 0)
            *recent = row_table_intern(&groups, identity);
        partition->group_of[id] = *recent;
    }
    partition->group_count = groups.count;
}

struct partition grouping_partition(const struct grouping *grouping, const struct result *result,
                                    enum key_scope scope)
{
    size_t count = result_row_count(result, scope == SCOPE_FRAME ? TABLE_FRAMES : TABLE_THREADS);
    struct partition partition = {alloc_zeroed(count, sizeof(uint32_t)), .group_count = 1};
    for (size_t i = 0; i < grouping->count; i++)
        if (group_keys[grouping->keys[i]].scope == scope)
            refine(&partition, count, &group_keys[grouping->keys[i]], result);
    return partition;
}

void partition_deinit(struct partition *partition)
{
    free(partition->group_of);
}
