#include <malloc.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "report/monitor/history.h"
#include "report/monitor/peer_log.h"
#include "report/monitor/rows.h"
#include "report/monitor/trigger.h"
#include "tests/unit/unit.h"

static const struct system_metric disk = {"disk.write", "", SYSTEM_UNIT_BYTE_RATE,
                                          "disk",       "", false};
static const struct system_metric user = {"cpu.user", "", SYSTEM_UNIT_PERCENT, NULL, "", false};
static const struct system_metric process = {"process.cpu", "", SYSTEM_UNIT_PERCENT,
                                             "process",     "", true};

#define ONE(metric, subject, value)                                                                \
    (&(struct system_readings){&(struct system_reading){&metric, subject, value}, 1, 1})

static struct trigger parsed(const struct system_metric *metric, const char *text)
{
    struct trigger trigger;
    struct error error = {0};
    if (!trigger_init(&trigger, metric, text, &error))
        fail_msg("%s", error.message);
    return trigger;
}

TEST(thresholds_take_prefixes_and_units)
{
    const struct {
        const char *text;
        double threshold;
        uint64_t duration_ms;
    } cases[] = {
        {"disk.write>200MB/s", 200e6, 0},
        {"disk.write > 1.5 GB/s for 3s", 1.5e9, 3000},
        {"disk.write<2KiB/s for 250ms", 2048, 250},
        {"disk.write:a>b>7k for 2 m", 7000, 120000},
        {"disk.write>0", 0, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(trigger_deinit) struct trigger trigger = parsed(&disk, cases[i].text);
        assert_true(trigger.threshold == cases[i].threshold);
        assert_int_equal(trigger.duration_ns, cases[i].duration_ms * NS_PER_MS);
    }
}

TEST(a_wrong_trigger_says_what_is_wrong)
{
    const char *const cases[][2] = {
        {"cpu.user", "neither < nor >"},
        {"cpu.user>", "'' is not a number in %"},
        {"cpu.user>=5", "'=5' is not a number"},
        {"cpu.user>5MB/s", "'5MB/s' is not a number in %"},
        {"cpu.user>1.2.3", "is not a number"},
        {"cpu.user>5 for", "'' is not a time"},
        {"cpu.user>5 for 3 days", "'3 days' is not a time"},
        {"cpu.user:cpu0>5", "only for the whole machine"},
        {"cpu.user x>5", "'x' is not expected"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(trigger_deinit) struct trigger trigger;
        struct error error = {0};
        assert_false(trigger_init(&trigger, &user, cases[i][0], &error));
        assert_true(error.is_usage);
        assert_contains(error.message, cases[i][1]);
    }
}

TEST(a_trigger_fires_once_for_each_long_enough_stretch)
{
    CLEANUP(trigger_deinit) struct trigger trigger = parsed(&user, "cpu.user<5% for 3s");
    const char *values = "11911111911151", *expected = "     !     !  ";
    for (size_t i = 0; values[i]; i++) {
        bool is_due = trigger_update(&trigger, ONE(user, "", values[i] - '0'), NS_PER_S - 1000);
        assert_int_equal(is_due, expected[i] == '!');
        trigger.has_fired |= is_due;
    }
}

static bool fires(const struct system_metric *metric, const char *text, const char *subject)
{
    CLEANUP(trigger_deinit) struct trigger trigger = parsed(metric, text);
    return trigger_update(&trigger, ONE(*metric, subject, 2), NS_PER_S);
}

TEST(a_trigger_watches_the_total_or_the_subjects_it_names)
{
    assert_true(fires(&disk, "disk.write>1", ""));
    assert_false(fires(&disk, "disk.write>1", "sda"));
    assert_true(fires(&disk, "disk.write:sd*>1", "sda"));
    assert_false(fires(&disk, "disk.write:*>1", ""));
    assert_true(fires(&process, "process.cpu>1", "sh (7)"));
    assert_true(fires(&process, "process.cpu:java>1", "java Server (7)"));
    assert_false(fires(&process, "process.cpu:java>1", "javac (7)"));
}

static void assert_page(const struct history *history, uint64_t from, const char *expected)
{
    json_t *page = history_page(history, from);
    AUTO_FREE char *text = json_dumps(page, JSON_COMPACT);
    json_decref(page);
    assert_contains(text, expected);
}

TEST(the_history_keeps_gaps_and_forgets_what_is_old)
{
    struct history *history = history_create();
    history_add(history, 10, ONE(disk, "old", 1));
    history_add(history, 20, ONE(disk, "new", 2));
    assert_page(history, 0, "\"times\":[10,20]");
    assert_page(history, 0, "\"new\",\"values\":[null,2.0]");
    assert_page(history, 99, "\"first\":2,\"next\":2,\"more\":false,\"times\":[],\"series\":[]");

    for (int i = 0; i < HISTORY_LENGTH; i++)
        history_add(history, 30 + i, ONE(disk, "new", 3));
    assert_page(history, 0, "\"first\":2,\"next\":202,\"more\":true,\"times\":[30,");
    assert_page(history, 0, "[{\"metric\":\"disk.write\",\"subject\":\"new\",\"values\":[3.0,");
    history_destroy(history);
}

TEST(subjects_may_come_and_go_and_repeat)
{
    struct history *history = history_create();
    for (int number = 0; number <= 2 * HISTORY_LENGTH; number++) {
        AUTO_FREE char *name = string_format("%d", number % (HISTORY_LENGTH + 1));
        struct system_reading items[] = {{&process, name, 1}, {&process, name, 2}};
        history_add(history, number, &(struct system_readings){items, 2, 2});
    }
    assert_page(history, 0, "[{\"metric\":\"process.cpu\",\"subject\":\"0\",\"values\":[1.0]},");
    history_destroy(history);
}

/* Under a sanitizer, whose heap is its own, the leak check stands in for this. */
TEST(the_history_stops_growing_though_every_name_is_new)
{
    struct history *history = history_create();
    size_t after_a_lap = 0;
    for (int number = 1; number <= 4 * HISTORY_LENGTH; number++) {
        AUTO_FREE char *name = string_format("sh (%05d)", number);
        history_add(history, number, ONE(process, name, 1));
        if (number == HISTORY_LENGTH)
            after_a_lap = mallinfo2().uordblks;
    }
    assert_in_range(mallinfo2().uordblks, 0, after_a_lap + 4096);
    history_destroy(history);
}

TEST(a_name_stays_one_field_of_text)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};
    rows_append(&out, 86400007, ONE(process, "=1,\"a\" (7)", 12.5));
    assert_string_equal(buffer_text(&out),
                        "1970-01-02T00:00:00.007Z,\"process.cpu:=1,\"\"a\"\" (7)\",12.50,%\r\n");
}

TEST(a_peer_is_logged_once_a_minute_for_each_reason)
{
    struct peer_log log = {0};
    assert_true(peer_log_is_news(&log, "::1", "token", NS_PER_S));
    assert_true(peer_log_is_news(&log, "::1", "host", NS_PER_S));
    assert_true(peer_log_is_news(&log, "::2", "token", NS_PER_S));
    assert_false(peer_log_is_news(&log, "::1", "token", 60 * NS_PER_S));
    assert_true(peer_log_is_news(&log, "::1", "token", 61 * NS_PER_S));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thresholds_take_prefixes_and_units),
        cmocka_unit_test(a_wrong_trigger_says_what_is_wrong),
        cmocka_unit_test(a_trigger_fires_once_for_each_long_enough_stretch),
        cmocka_unit_test(a_trigger_watches_the_total_or_the_subjects_it_names),
        cmocka_unit_test(the_history_keeps_gaps_and_forgets_what_is_old),
        cmocka_unit_test(subjects_may_come_and_go_and_repeat),
        cmocka_unit_test(the_history_stops_growing_though_every_name_is_new),
        cmocka_unit_test(a_name_stays_one_field_of_text),
        cmocka_unit_test(a_peer_is_logged_once_a_minute_for_each_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
