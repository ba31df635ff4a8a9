/* The kernel throttles only under settings that a test may not change, so its records are made. */
#include "tests/unit/unit.h"

#include "collector/perf/records.h"
#include "common/clock.h"
#include "result/directory.h"
#include "result/reader.h"
#include "result/vocabulary.h"

#define PERIOD_NS (100 * NS_PER_US)

struct event {
    uint32_t cpu;
    uint32_t type;
    uint64_t time_us;
    uint64_t lost;
};

struct losses {
    uint64_t throttled;
    uint64_t ring_full;
};

/* Takes the events the whole way: through the tracker and the recorder into a stored result. */
static struct losses replay(const struct event *events, size_t count)
{
    char path[] = "/tmp/prof-test-XXXXXX";
    struct error error;
    AUTO_FREE char *dir =
        result_directory_create(&(struct result_name){.pattern = mkdtemp(path)}, &error);
    assert_non_null(dir);
    struct recorder *recorder = recorder_create(dir, 0, &error);
    assert_non_null(recorder);
    struct tracker *tracker = tracker_create(&(struct tracker_options){0});
    tracker_set_recorder(tracker, recorder);

    struct record_reader readers[] = {{.cpu = 0, .period_ns = PERIOD_NS},
                                      {.cpu = 1, .period_ns = PERIOD_NS}};
    for (const struct event *event = events; event < events + count; event++) {
        struct {
            struct perf_event_header header;
            uint64_t id, lost;
        } record = {{.type = event->type, .size = sizeof(record)}, 1, event->lost};
        perf_record_report(&readers[event->cpu], &record.header, event->time_us * NS_PER_US,
                           tracker);
    }
    uint64_t shown_live = tracker_lost_count(tracker);
    assert_true(recorder_finish(recorder, 10 * NS_PER_S, &error));
    tracker_destroy(tracker);

    struct result *result = result_open(dir, &error);
    assert_non_null(result);
    struct losses losses = {result_count(result, COUNT_LOST_THROTTLED),
                            result_count(result, COUNT_LOST_RING)};
    result_close(result);
    result_directory_remove(dir);
    assert_int_equal(shown_live, losses.throttled + losses.ring_full);
    return losses;
}

#define REPLAY(...) replay((struct event[]){__VA_ARGS__}, COUNT_OF(((struct event[]){__VA_ARGS__})))

TEST(a_throttle_loses_the_samples_that_were_due)
{
    struct losses losses =
        REPLAY({0, PERF_RECORD_THROTTLE, 1000, 0}, {0, PERF_RECORD_UNTHROTTLE, 4000, 0},
               {0, PERF_RECORD_THROTTLE, 6000, 0}, {0, PERF_RECORD_UNTHROTTLE, 8000, 0});
    assert_int_equal(losses.throttled, 30 + 20);
    assert_int_equal(losses.ring_full, 0);
}

TEST(each_cpu_is_throttled_on_its_own)
{
    struct losses losses =
        REPLAY({0, PERF_RECORD_THROTTLE, 1000, 0}, {1, PERF_RECORD_THROTTLE, 3000, 0},
               {0, PERF_RECORD_UNTHROTTLE, 4000, 0}, {1, PERF_RECORD_UNTHROTTLE, 4000, 0});
    assert_int_equal(losses.throttled, 30 + 10);
}

TEST(a_thread_that_sleeps_while_throttled_loses_one_tick_at_most)
{
    struct losses losses =
        REPLAY({0, PERF_RECORD_THROTTLE, 1000, 0}, {0, PERF_RECORD_UNTHROTTLE, 5000000, 0});
    assert_int_equal(losses.throttled, 100);
}

TEST(an_end_without_a_throttle_loses_nothing)
{
    struct losses losses =
        REPLAY({0, PERF_RECORD_UNTHROTTLE, 900, 0}, {0, PERF_RECORD_THROTTLE, 1000, 0},
               {0, PERF_RECORD_UNTHROTTLE, 2000, 0}, {0, PERF_RECORD_UNTHROTTLE, 9000, 0});
    assert_int_equal(losses.throttled, 10);
}

TEST(a_full_ring_is_counted_apart)
{
    struct losses losses = REPLAY({0, PERF_RECORD_LOST, 1000, 7}, {1, PERF_RECORD_LOST, 2000, 5});
    assert_int_equal(losses.ring_full, 12);
    assert_int_equal(losses.throttled, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_throttle_loses_the_samples_that_were_due),
        cmocka_unit_test(each_cpu_is_throttled_on_its_own),
        cmocka_unit_test(a_thread_that_sleeps_while_throttled_loses_one_tick_at_most),
        cmocka_unit_test(an_end_without_a_throttle_loses_nothing),
        cmocka_unit_test(a_full_ring_is_counted_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
