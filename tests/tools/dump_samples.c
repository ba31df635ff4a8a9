/*
 * Usage: dump_samples DIR. Prints a result as JSON, with what the reports leave out:
 *
 *   {"facts": {KEY: TEXT}, "counts": {KEY: TOTAL}, "threads": [...], "frames": [...],
 *    "stacks": [[CALLER_STACK, FRAME]], "samples": [{"stack": ID, "thread": ID, ...}]}
 *
 * An id is an index into its list, and 0 means none. Samples that agree in stack, thread, metric
 * and flags are one entry.
 */
#include <jansson.h>

#include "result/reader.h"

static const char *const KIND_NAMES[KIND_COUNT] = {
    [KIND_NATIVE] = "native", [KIND_JAVA] = "java",     [KIND_KERNEL] = "kernel",
    [KIND_STUB] = "stub",     [KIND_MARKER] = "marker",
};

static const char *const TIER_NAMES[TIER_COUNT] = {
    [TIER_INTERPRETED] = "interpreted",
    [TIER_C1] = "c1",
    [TIER_C2] = "c2",
    [TIER_COMPILED] = "compiled",
    [TIER_NATIVE_WRAPPER] = "wrapper",
};

static const char *const THREAD_KIND_NAMES[THREAD_KIND_COUNT] = {
    [THREAD_APPLICATION] = "application",
    [THREAD_JIT] = "jit",
    [THREAD_GC] = "gc",
    [THREAD_JVM_OTHER] = "jvm-other",
};

static const char *const FLAG_NAMES[32] = {
    [SAMPLE_TRUNCATED_COPY] = "truncated-copy",
    [SAMPLE_TRUNCATED_PAGE] = "truncated-page",
    [SAMPLE_TRUNCATED_DEPTH] = "truncated-depth",
    [SAMPLE_BROKEN_NATIVE] = "broken-native",
    [SAMPLE_BROKEN_JVM] = "broken-jvm",
    [SAMPLE_BROKEN_UNMAPPED] = "broken-unmapped",
    [SAMPLE_BROKEN_UNREADABLE] = "broken-unreadable",
    [SAMPLE_UNNAMED_JAVA] = "unnamed-java",
    [SAMPLE_UNNAMED_UNLOADED] = "unnamed-unloaded",
    [SAMPLE_UNNAMED_NATIVE] = "unnamed-native",
    [SAMPLE_UNNAMED_KERNEL] = "unnamed-kernel",
    [SAMPLE_SCANNED] = "scanned",
    [SAMPLE_LIVE_READ] = "live-read",
    [SAMPLE_HEAP_FRAMES] = "heap-frames",
    [SAMPLE_COARSE_INLINING] = "coarse-inlining",
    [SAMPLE_UNWOUND_LATE] = "unwound-late",
};

/* The samples that agree in all but time and CPU. */
struct group {
    struct sample_row first;
    uint64_t count;
    uint64_t weight;
};

struct groups {
    ARRAY(struct group) all;
};

static int compare_groups(const void *left, const void *right)
{
    const struct sample_row *a = &((const struct group *)left)->first;
    const struct sample_row *b = &((const struct group *)right)->first;
    return COMPARE(a->stack, b->stack)     ?: COMPARE(a->thread, b->thread)
           ?: COMPARE(a->metric, b->metric) ?: COMPARE(a->flags, b->flags);
}

static void add_samples(void *context, const struct sample_row *samples, size_t count)
{
    struct groups *groups = context;
    for (size_t i = 0; i < count; i++)
        array_push(&groups->all, (struct group){samples[i], 1, samples[i].weight});
}

static void merge_groups(struct groups *groups)
{
    array_sort(&groups->all, compare_groups);
    size_t kept = 0;
    array_for_each(group, &groups->all) {
        if (kept > 0 && compare_groups(&groups->all.items[kept - 1], group) == 0) {
            groups->all.items[kept - 1].count += group->count;
            groups->all.items[kept - 1].weight += group->weight;
        } else {
            groups->all.items[kept++] = *group;
        }
    }
    groups->all.count = kept;
}

/* Takes over the value. */
static void print_value(const char *before, json_t *value)
{
    fputs(before, stdout);
    json_dumpf(value, stdout, JSON_COMPACT);
    json_decref(value);
}

static json_t *encode_facts(const struct result *result)
{
    json_t *facts = json_object();
    for (size_t id = 1; id < result_row_count(result, TABLE_FACTS); id++) {
        const struct fact_row *fact = RESULT_ROW(result, TABLE_FACTS, fact_row, id);
        json_object_set_new(facts, result_string(result, fact->key),
                            json_string(result_string(result, fact->value)));
    }
    return facts;
}

static json_t *encode_counts(const struct result *result)
{
    json_t *counts = json_object();
    for (size_t id = 1; id < result_row_count(result, TABLE_COUNTS); id++) {
        const struct count_row *count = RESULT_ROW(result, TABLE_COUNTS, count_row, id);
        const char *key = result_string(result, count->key);
        if (!json_object_get(counts, key))
            json_object_set_new(counts, key, json_integer((json_int_t)result_count(result, key)));
    }
    return counts;
}

static json_t *encode_thread(const struct result *result, uint32_t id)
{
    const struct thread_row *thread = result_thread(result, id);
    const struct thread_name_row *name = result_thread_name(result, id);
    return json_pack("{sI sI ss ss?}", "pid",
                     (json_int_t)result_process(result, thread->process)->pid, "tid",
                     (json_int_t)thread->tid, "name", result_string(result, name->name), "kind",
                     THREAD_KIND_NAMES[name->kind]);
}

static json_t *encode_frame(const struct result *result, uint32_t id)
{
    const struct frame_row *frame = result_frame(result, id);
    const struct function_row *function = result_function(result, frame->function);
    const struct module_row *module = result_module(result, frame->module);
    /* A kernel address is too large for Jansson's integers. */
    json_t *address = json_sprintf("0x%llx", (unsigned long long)frame->address);
    return json_pack(
        "{ss? ss ss ss ss? sb sI so so}", "kind", KIND_NAMES[function->kind], "name",
        result_string(result, function->name), "full_name",
        result_string(result, function->full_name), "module",
        result_string(result, module->path ?: module->name), "tier", TIER_NAMES[frame->tier],
        "inlined", frame->inlined, "line", (json_int_t)frame->line, "bytecode_index",
        frame->bytecode ? json_integer(frame->bytecode - 1) : json_null(), "address", address);
}

static json_t *encode_stack(const struct result *result, uint32_t id)
{
    const struct stack_row *stack = result_stack(result, id);
    return json_pack("[II]", (json_int_t)stack->caller, (json_int_t)stack->frame);
}

static json_t *encode_group(const struct result *result, const struct group *group)
{
    json_t *flags = json_array();
    for (unsigned bit = 0; bit < 32; bit++)
        if (group->first.flags & SAMPLE_BIT(bit))
            json_array_append_new(flags, FLAG_NAMES[bit] ? json_string(FLAG_NAMES[bit])
                                                         : json_sprintf("bit-%u", bit));
    return json_pack("{sI sI ss so sI sI}", "stack", (json_int_t)group->first.stack, "thread",
                     (json_int_t)group->first.thread, "metric",
                     result_string(result, result_metric(result, group->first.metric)->name),
                     "flags", flags, "count", (json_int_t)group->count, "weight",
                     (json_int_t)group->weight);
}

static void print_table(const struct result *result, const char *key, enum table_id table,
                        json_t *encode(const struct result *, uint32_t))
{
    printf(",\n\"%s\":[null", key);
    for (size_t id = 1; id < result_row_count(result, table); id++)
        print_value(",\n", encode(result, id));
    putchar(']');
}

static void print_result(const struct result *result, const struct groups *groups)
{
    print_value("{\"facts\":", encode_facts(result));
    print_value(",\n\"counts\":", encode_counts(result));
    print_table(result, "threads", TABLE_THREADS, encode_thread);
    print_table(result, "frames", TABLE_FRAMES, encode_frame);
    print_table(result, "stacks", TABLE_STACKS, encode_stack);
    fputs(",\n\"samples\":[", stdout);
    array_for_each(group, &groups->all)
        print_value(group == groups->all.items ? "\n" : ",\n", encode_group(result, group));
    puts("]}");
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: dump_samples DIR\n", stderr);
        return EXIT_FAILURE;
    }
    struct error error = {0};
    struct groups groups = {0};
    CLEANUP(result_closep) struct result *result = result_open(argv[1], &error);
    bool is_read = result && result_scan_samples(result, add_samples, &groups, &error);
    if (is_read) {
        merge_groups(&groups);
        print_result(result, &groups);
    } else {
        fprintf(stderr, "dump_samples: %s\n", error.message);
    }
    array_deinit(&groups.all);
    return is_read && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
