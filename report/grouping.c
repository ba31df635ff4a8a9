#include "report/grouping.h"

static uint64_t identify_function(const struct result *result, uint32_t frame)
{
    return result_frame(result, frame)->function;
}

static uint64_t identify_module(const struct result *result, uint32_t frame)
{
    bool is_marker = frame_function(result, frame)->kind == KIND_MARKER;
    return is_marker ? UINT64_MAX : result_frame(result, frame)->module;
}

/* Code without lines stays apart by function: one row for all of it would say nothing. */
static uint64_t identify_line(const struct result *result, uint32_t frame)
{
    uint64_t line = result_frame(result, frame)->line;
    return line ? line << 32 | frame_line_file(result, frame) : identify_function(result, frame);
}

static uint64_t identify_tier(const struct result *result, uint32_t frame)
{
    return (uintptr_t)frame_tier_name(result, frame);
}

static uint64_t identify_thread(UNUSED const struct result *result, uint32_t thread)
{
    return thread;
}

static uint64_t identify_thread_kind(const struct result *result, uint32_t thread)
{
    return result_thread_name(result, thread)->kind;
}

static uint64_t identify_process(const struct result *result, uint32_t thread)
{
    return result_thread(result, thread)->process;
}

static uint64_t identify_task(UNUSED const struct result *result, uint32_t task)
{
    return task;
}

const struct group_key group_keys[KEY_COUNT] = {
    [KEY_FUNCTION] = {"function", "A function or Java method, however it was compiled.",
                      identify_function, SCOPE_FRAME, .field = FIELD_FUNCTION,
                      .label = FIELD_FUNCTION_LABEL,
                      .details = {FIELD_MODULE, FIELD_FULL_NAME, FIELD_KIND, FIELD_FILE, FIELD_PATH,
                                  FIELD_START_ADDRESS}},
    [KEY_MODULE] = {"module", "An executable, a library, the kernel or a kind of Java code.",
                    identify_module, SCOPE_FRAME, .field = FIELD_MODULE,
                    .details = {FIELD_MODULE_PATH}},
    [KEY_THREAD] = {"thread", "A thread, with its name and id.", identify_thread, SCOPE_THREAD,
                    .field = FIELD_THREAD,
                    .details = {FIELD_TID, FIELD_THREAD_KIND, FIELD_PROCESS, FIELD_PID}},
    [KEY_THREAD_KIND] = {"thread-kind", "Application, JIT, GC or other JVM threads.",
                         identify_thread_kind, SCOPE_THREAD, .field = FIELD_THREAD_KIND},
    [KEY_PROCESS] = {"process", "A process; a JVM's name includes its main class.",
                     identify_process, SCOPE_THREAD, .field = FIELD_PROCESS,
                     .details = {FIELD_PID}},
    [KEY_SOURCE_LINE] = {"source-line", "A line of a source file.", identify_line, SCOPE_FRAME,
                         .field = FIELD_LINE, .label = FIELD_LINE_LABEL,
                         .details = {FIELD_LINE_FILE, FIELD_LINE_PATH, FIELD_FUNCTION,
                                     FIELD_FUNCTION_LABEL, FIELD_MODULE}},
    [KEY_TIER] = {"tier", "How the code ran: interpreted, C1, C2, native, kernel or stub.",
                  identify_tier, SCOPE_FRAME, .is_leaf_only = true, .field = FIELD_TIER},
    [KEY_TASK] = {"task", "The innermost of the tasks that the program has named.", identify_task,
                  SCOPE_TASK, .field = FIELD_TASK},
};

uint64_t group_key_identify(enum key_id key, const struct result *result, struct subject subject)
{
    const uint32_t ids[] = {[SCOPE_FRAME] = subject.frame,
                            [SCOPE_THREAD] = subject.thread,
                            [SCOPE_TASK] = subject.task};
    return group_keys[key].identify(result, ids[group_keys[key].scope]);
}

bool grouping_has(const struct grouping *grouping, enum key_id key)
{
    for (size_t i = 0; i < grouping->count; i++)
        if (grouping->keys[i] == key)
            return true;
    return false;
}

/* Splits the groups further by one key. */
static void refine(struct partition *partition, size_t member_count, const struct group_key *key,
                   const struct result *result)
{
    CLEANUP(row_table_deinit) struct row_table groups;
    row_table_init(&groups, sizeof(uint64_t[2]), sizeof(uint64_t[2]));
    for (uint32_t id = 0; id < member_count; id++) {
        uint64_t identity[2] = {partition->group_of[id], key->identify(result, id)};
        partition->group_of[id] = row_table_intern(&groups, identity);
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
