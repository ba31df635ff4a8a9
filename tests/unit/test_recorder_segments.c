/* A new segment is how the recorder's memory stays flat while code and threads come and go. */
#include "collector/record/recorder.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "result/directory.h"
#include "tests/unit/native_fixture.h"
#include "tests/unit/unit.h"

enum {
    MANY = 10000
};

static void record_samples(struct recorder *recorder, struct name_pool *pool, size_t names,
                           size_t threads)
{
    struct raw_sample raw = {.measure = {CPU_TIME_METRIC, .weight = 1}};
    for (size_t i = 0; i < MANY; i++) {
        AUTO_FREE char *name = string_format("method%zu", i % names);
        struct frame frame = {.name = name_pool_get(pool, KIND_JAVA, name)};
        struct subject thread = {.pid = 1, .tid = (pid_t)(1 + i % threads)};
        struct frame_list stack = {{&frame, 1, 1}};
        assert_true(recorder_add_sample(recorder, &thread,
                                        &(struct unwound_sample){&raw, .stack = &stack}));
    }
}

static uint64_t segments_after(size_t names, size_t threads, size_t living)
{
    struct error error = {0};
    CLEANUP(name_pool_deinit) struct name_pool pool;
    name_pool_init(&pool);
    AUTO_FREE char *dir = result_directory_create(&(struct result_name){.pattern = "r@@@"}, &error);
    struct recorder *recorder = recorder_create(dir, 0, &error);
    assert_non_null(recorder);
    record_samples(recorder, &pool, names, threads);
    recorder_note_living(recorder, living, living);
    for (int i = 0; i < 4; i++) {
        recorder_flush(recorder, 0);
        while (!recorder_is_idle(recorder))
            sleep_ns(NS_PER_MS);
    }
    uint64_t segments = recorder_segment(recorder);
    assert_true(recorder_finish(recorder, 0, &error));
    return segments;
}

TEST(many_names_or_threads_that_have_gone_end_a_segment)
{
    assert_int_equal(segments_after(MANY, 1, 1), 2);
    assert_int_equal(segments_after(1, MANY, 1), 2);
}

TEST(those_that_live_do_not_and_neither_do_a_few)
{
    assert_int_equal(segments_after(MANY, MANY, MANY), 1);
    assert_int_equal(segments_after(1000, 1000, 1), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_names_or_threads_that_have_gone_end_a_segment),
        cmocka_unit_test(those_that_live_do_not_and_neither_do_a_few),
    };
    return cmocka_run_group_tests(tests, fixture_folder_create, fixture_folder_remove);
}
