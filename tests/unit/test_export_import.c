/* Random results survive an export and an import, and damaged files are read without harm. */

#include "collector/perf_data/perf_data.h"
#include "common/clock.h"
#include "common/map.h"
#include "common/text.h"
#include "report/exports/export.h"
#include "report/imports/formats.h"
#include "report/imports/input_file.h"
#include "result/directory.h"
#include "result/limits.h"
#include "tests/unit/perf_data_builder.h"
#include "tests/unit/unit.h"

enum {
    SEEDS = 12,
    SAMPLES = 80,
    THREADS = 3,
    MAX_DEPTH = 12,
    DAMAGED_COPIES = 400,
};

static const struct imported_frame functions[] = {
    {KIND_JAVA, "a.B.get", "a.B.get(int)", .file = "a/B.java"},
    {KIND_JAVA, "a.B.get", "a.B.get(java.lang.String[][], long)", .file = "a/B.java"},
    {KIND_JAVA, "Größe$1.<init>", "Größe$1.<init>()", .file = "Größe.java"},
    {KIND_JAVA, "a.B$$Lambda.run", .full_name = "a.B$$Lambda.run()"},
    {KIND_NATIVE, "area", "area(double) const", .module = "/lib/libshapes.so.1"},
    {KIND_NATIVE, "area", "area(int (*)(char))", .module = "/lib/libshapes.so.1"},
    {KIND_NATIVE, "operator new", .module = "/bin/a b"},
    {KIND_NATIVE, "main.(*T).run", .module = "/bin/a b"},
    {KIND_NATIVE, "=\"日本 😀\" 12", .module = "[vdso]"},
    {KIND_KERNEL, .name = "vfs_read"},
    {KIND_STUB, .name = "call_stub"},
    {KIND_MARKER, .name = FUNCTION_TRUNCATED},
    {KIND_MARKER, .name = FUNCTION_BROKEN},
};

static const struct {
    const char *name;
    const char *unit;
} metrics[] = {
    {METRIC_CPU_TIME, UNIT_NANOSECONDS}, {METRIC_WAIT_TIME, UNIT_NANOSECONDS},
    {METRIC_ALLOCATED, UNIT_BYTES},      {METRIC_LIVE, UNIT_BYTES},
    {METRIC_WRITTEN, UNIT_BYTES},        {"cycles", UNIT_EVENTS},
};

static struct imported_stack random_stack(struct import *import, uint64_t *seed)
{
    struct imported_stack stack = {0};
    for (size_t left = 1 + random_below(seed, MAX_DEPTH); left; left--) {
        struct imported_frame frame = functions[random_below(seed, COUNT_OF(functions))];
        frame.row.line = random_below(seed, 3);
        frame.row.inlined = random_below(seed, 2);
        frame.row.tier = frame.kind == KIND_JAVA ? 1 + random_below(seed, TIER_COUNT - 1) : 0;
        import_push(import, &stack, import_frame(import, &frame));
    }
    return stack;
}

/* Its bytes are a seed, and the step of the weights. */
static bool make_up_samples(struct cursor bytes, struct import *import, struct error *error)
{
    uint64_t seed = cursor_u64(&bytes), step = cursor_u64(&bytes);
    assert_true(import_begin(import, 0, error));
    size_t which = seed % COUNT_OF(metrics);
    struct sample_row sample = {
        .metric = import_metric(import, metrics[which].name, metrics[which].unit)};
    uint32_t process = import_process(import, (struct process_row){.pid = 7}, "app");
    for (size_t i = 0; i < SAMPLES; i++) {
        struct thread_row thread = {.process = process, .tid = 1 + random_below(&seed, THREADS)};
        AUTO_FREE char *name = string_format("wörker %u", thread.tid);
        sample.thread = import_thread(import, thread, name, false);
        sample.time_us += random_below(&seed, 1000);
        sample.weight = step * (1 + random_below(&seed, step > 1 ? 4 : 1 << 30));
        if (text_equals(metrics[which].name, METRIC_WAIT_TIME))
            sample.wait = random_below(&seed, 2) ? WAIT_LOCK : WAIT_SLEEP;
        assert_true(import_sample(import, sample, random_stack(import, &seed), error));
    }
    return true;
}

static const struct import_format made_up = {"made up", .read = make_up_samples};

static void result_discard(struct result *result)
{
    result_directory_remove(result->path);
    result_close(result);
}
DEFINE_CLEANUP(struct result, result_discard)
#define RESULT CLEANUP(result_discardp) struct result *

/* NULL if the import is refused. A result that is made must open. */
static struct result *try_import(const struct import_format *format, struct cursor bytes,
                                 const char *metric)
{
    char path[] = "/tmp/prof-import-XXXXXX";
    struct error error = {0};
    AUTO_FREE char *dir =
        result_directory_create(&(struct result_name){.pattern = mkdtemp(path)}, &error);
    CLEANUP(import_deinit) struct import import = {.request = {dir, .metric = metric}};
    if (!import_run(&import, format, bytes, &error)) {
        assert_true(error.message[0]);
        result_directory_remove(dir);
        return NULL;
    }
    struct result *result = result_open(dir, &error);
    assert_string_equal(error.message, "");
    return result;
}

static struct result *random_result(uint64_t seed, uint64_t step)
{
    uint64_t words[] = {seed, step};
    return try_import(&made_up, cursor_over(words, sizeof(words)), NULL);
}

/* Unpacked. */
static struct buffer exported(const struct export_format *format, const struct result *result)
{
    struct sink sink = {.fd = SINK_MEMORY};
    struct error error;
    assert_true(format->write(result, &DEFAULT_QUERY, &sink, &error));
    if (format != &export_pprof)
        return sink.pending;
    struct buffer unpacked = {0};
    assert_true(gzip_unpack(cursor_over(sink.pending.data, sink.pending.size), &unpacked, &error));
    sink_deinit(&sink);
    return unpacked;
}

/* The weight of each distinct stack, by a hash of all that is to be kept of it. */
struct tally {
    const struct result *result;
    bool has_details; /* threads, kinds, overloads and lines */
    struct map weights;
};

static void tally_deinit(struct tally *tally)
{
    map_deinit_values(&tally->weights);
}

static void add_samples(void *context, const struct sample_row *samples, size_t count)
{
    struct tally *tally = context;
    const struct result *result = tally->result;
    for (const struct sample_row *sample = samples; sample < samples + count; sample++) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        const struct metric_row *metric = result_metric(result, sample->metric);
        buffer_printf(&text, "%s %s", result_string(result, metric->name),
                      result_string(result, metric->unit));
        if (tally->has_details)
            buffer_printf(&text, " %u %s", result_thread(result, sample->thread)->tid,
                          result_string(result, result_thread_name(result, sample->thread)->name));
        for (uint32_t id = sample->stack; id; id = result_stack(result, id)->caller) {
            uint32_t frame = result_stack(result, id)->frame;
            const struct function_row *function = frame_function(result, frame);
            buffer_printf(&text, ";%s", result_string(result, function->name));
            if (tally->has_details)
                buffer_printf(&text, "|%u|%s|%s:%u", function->kind,
                              result_string(result, function->full_name),
                              result_string(result, function->file),
                              result_frame(result, frame)->line);
        }
        uint64_t key = hash_bytes(text.data, text.size);
        if (!map_get(&tally->weights, key))
            map_put(&tally->weights, key, NEW(uint64_t));
        *(uint64_t *)map_get(&tally->weights, key) += sample->weight;
    }
}

/* With `step` 1 the weights have no common divisor, and may be off by `tolerance`. */
static void check_round_trips(const struct export_format *export,
                              const struct import_format *import, uint64_t step, uint64_t tolerance)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        RESULT before = random_result(seed, step);
        CLEANUP(buffer_deinit) struct buffer file = exported(export, before);
        struct cursor bytes = cursor_over(file.data, file.size);
        assert_true(import->recognises(bytes));
        RESULT after = try_import(import, bytes, metrics[seed % COUNT_OF(metrics)].name);
        assert_non_null(after);

        CLEANUP(tally_deinit)
        struct tally expected = {before, .has_details = export != &export_collapsed};
        CLEANUP(tally_deinit) struct tally found = {after, .has_details = expected.has_details};
        struct error error;
        assert_true(result_scan_samples(before, add_samples, &expected, &error));
        assert_true(result_scan_samples(after, add_samples, &found, &error));
        assert_true(expected.weights.count > SAMPLES / 2);
        assert_int_equal(found.weights.count, expected.weights.count);
        map_for_each(entry, &expected.weights) {
            const uint64_t *weight = map_get(&found.weights, entry->key), *own = entry->value;
            assert_non_null(weight);
            assert_in_range(*weight + tolerance, *own, *own + 2 * tolerance);
        }
    }
}

TEST(pprof_keeps_every_stack)
{
    check_round_trips(&export_pprof, &import_pprof, 1, 0);
}

TEST(jfr_keeps_every_stack)
{
    check_round_trips(&export_jfr, &import_jfr, NS_PER_MS, 0);
}

TEST(jfr_rounds_uneven_weights_to_a_hundred_thousandth_of_the_total)
{
    check_round_trips(&export_jfr, &import_jfr, 1, ((uint64_t)SAMPLES << 30) / 100000);
}

TEST(collapsed_stacks_keep_every_stack_up_to_overloads)
{
    check_round_trips(&export_collapsed, &import_collapsed, NS_PER_MS, 0);
}

/* Each copy is on the heap at its own size, so that the sanitizer sees a read past its end. */
static void check_damaged_copies(const struct import_format *format, struct buffer file)
{
    RESULT whole = try_import(format, cursor_over(file.data, file.size), NULL);
    assert_non_null(whole);
    size_t refusals = 0;
    for (uint64_t copy = 0, seed = 0; copy < DAMAGED_COPIES; copy++) {
        size_t size = copy % 8 ? file.size : 1 + random_below(&seed, file.size);
        AUTO_FREE uint8_t *bytes = alloc_copy(file.data, size);
        for (size_t left = random_below(&seed, 4); left; left--)
            bytes[random_below(&seed, size)] = copy % 2 ? random_word(&seed) : 0xff;
        RESULT result = try_import(format, cursor_over(bytes, size), NULL);
        refusals += !result;
    }
    assert_in_range(refusals, 1, DAMAGED_COPIES - 1);
    buffer_deinit(&file);
}

TEST(a_damaged_file_is_refused_or_makes_a_sound_result)
{
    RESULT result = random_result(0, NS_PER_MS);
    check_damaged_copies(&import_jfr, exported(&export_jfr, result));
    check_damaged_copies(&import_pprof, exported(&export_pprof, result));
    check_damaged_copies(&import_collapsed, exported(&export_collapsed, result));
    check_damaged_copies(&import_perf_data, small_perf_data());
}

/* Its bytes are a number of threads, a stack's id and a weight, for two samples. */
static bool make_up_extremes(struct cursor bytes, struct import *import, struct error *error)
{
    assert_true(import_begin(import, 0, error));
    struct sample_row sample = {0};
    for (uint32_t tid = cursor_u64(&bytes); tid; tid--)
        sample.thread = import_thread(import, (struct thread_row){.tid = tid}, NULL, false);
    struct imported_stack stack = {.id = cursor_u64(&bytes)};
    sample.weight = cursor_u64(&bytes);
    bool is_added = import_sample(import, sample, stack, error);
    return is_added && import_sample(import, sample, stack, error);
}

static void check_refusal(uint64_t threads, uint64_t stack, uint64_t weight, const char *cause)
{
    static const struct import_format extremes = {"extremes", .read = make_up_extremes};
    char path[] = "/tmp/prof-import-XXXXXX";
    struct error error = {0};
    AUTO_FREE char *dir =
        result_directory_create(&(struct result_name){.pattern = mkdtemp(path)}, &error);
    CLEANUP(import_deinit) struct import import = {.request = {dir, .stored_size = 1 << 30}};
    uint64_t words[] = {threads, stack, weight};
    assert_false(import_run(&import, &extremes, cursor_over(words, sizeof(words)), &error));
    result_directory_remove(dir);
    assert_contains(error.message, cause);
}

TEST(even_a_large_file_has_limits)
{
    check_refusal(MAX_THREADS_PER_SEGMENT + 1, 0, 1, "more than 4194304 threads");
    check_refusal(1, (1 << 26) + 1, 1, "more than 67108864 nodes");
    check_refusal(1, 0, UINT64_C(1) << 62, "more than 2^62");

    struct error error;
    assert_true(import_check_unpacking(1 << 30, MAX_UNPACKED_SIZE, 256, &error));
    assert_false(import_check_unpacking(1 << 30, MAX_UNPACKED_SIZE + 1, 256, &error));
    assert_contains(error.message, "more than 4294967296 bytes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pprof_keeps_every_stack),
        cmocka_unit_test(jfr_keeps_every_stack),
        cmocka_unit_test(jfr_rounds_uneven_weights_to_a_hundred_thousandth_of_the_total),
        cmocka_unit_test(collapsed_stacks_keep_every_stack_up_to_overloads),
        cmocka_unit_test(a_damaged_file_is_refused_or_makes_a_sound_result),
        cmocka_unit_test(even_a_large_file_has_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
