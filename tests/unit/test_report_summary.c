#include "result/vocabulary.h"
#include "tests/unit/result_builder.h"
#include "tests/unit/unit.h"

#define LIBJVM "/jdk/lib/server/libjvm.so"

#define assert_lacks(text, part) assert_null(strstr(text, part))

static struct result_builder start_run(void)
{
    struct result_builder builder = builder_start(NULL);
    result_writer_fact(builder.writer, 0, FACT_SAMPLING_INTERVAL, "10000000");
    builder_process(&builder, 7, "java App");
    builder_thread(&builder, 7, "main", THREAD_APPLICATION);
    return builder;
}

static void add_samples(struct result_builder *builder, size_t count, uint32_t flags)
{
    builder->flags = flags;
    while (count--)
        SAMPLE(builder, 10, FRAME(builder, "App.run", .tier = TIER_C2));
}

static const char *print(struct result_builder *builder, const struct format *format)
{
    return builder_print(builder, &report_summary, DEFAULT_QUERY, format,
                         (struct format_options){.csv_delimiter = "|"});
}

static const char *finish(struct result_builder *builder, unsigned elapsed_s)
{
    builder_finish(builder, elapsed_s * US_PER_S);
    return print(builder, &format_csv);
}

TEST(a_clean_run_has_a_short_summary)
{
    BUILDER builder = start_run();
    add_samples(&builder, 400, 0);
    builder_count(&builder, COUNT_ACCOUNT_USER, 4050 * NS_PER_MS);
    builder_count(&builder, COUNT_THREADS, 19);
    assert_contains(finish(&builder, 5), "quality|broken.jvm|Broken|0||0.000000|");
    assert_contains(print(&builder, &format_text),
                    "Elapsed Time        5.000s\n"
                    "CPU Time            4.000s\n"
                    "Total Thread Count      19\n"
                    "Paused Time         0.000s\n"
                    "\n"
                    "Top Hotspots\n"
                    "  Function  CPU Time  % of CPU Time  Module\n"
                    "  --------  --------  -------------  --------------------\n"
                    "  App.run     4.000s         100.0%  [Compiled Java code]\n");
    assert_contains(print(&builder, &format_text), "Collection Quality\n"
                                                   "  Samples taken  400\n"
                                                   "  Whole stacks   400  100.0%\n"
                                                   "\n");
    assert_lacks(print(&builder, &format_text), "Advice");
}

TEST(overlapping_pauses_count_once)
{
    BUILDER builder = start_run();
    const struct span_row spans[] = {{1500000, 1000000, .kind = SPAN_PAUSE},
                                     {1000000, 1000000, .kind = SPAN_PAUSE},
                                     {1600000, 1000, .kind = SPAN_PAUSE},
                                     {3000000, 1000000, .kind = SPAN_GC_PAUSE}};
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        result_writer_add(builder.writer, TABLE_SPANS, &spans[i]);
    assert_contains(finish(&builder, 5), "|Paused Time|1.500000|s|");
}

TEST(time_is_split_by_thread_kind_and_leaf)
{
    BUILDER builder = start_run();
    struct result_builder *b = &builder;
    uint32_t java = FRAME(b, "App.run", .tier = TIER_C2);
    uint32_t kernel = FRAME(b, "clear_page", .kind = KIND_KERNEL);
    uint32_t native = FRAME(b, "work", .module = LIBJVM);
    SAMPLE(b, 1, java);
    SAMPLE(b, 2, java, FRAME(b, "jbyte_arraycopy", .kind = KIND_STUB));
    SAMPLE(b, 4, java, native);
    SAMPLE(b, 8, java, native, kernel);
    builder_thread(b, 8, "C2 CompilerThread0", THREAD_JIT);
    SAMPLE(b, 16, native, kernel);
    builder_thread(b, 9, "GC Thread#0", THREAD_GC);
    SAMPLE(b, 32, native);
    builder_thread(b, 10, "VM Thread", THREAD_JVM_OTHER);
    SAMPLE(b, 64, FRAME(b, "VM_GenCollectForAllocation::doit", .module = LIBJVM), native, kernel);
    SAMPLE(b, 128, FRAME(b, "VM_HandshakeAllThreads::doit", .module = LIBJVM), native);
    const char *csv = finish(b, 1);
    assert_contains(csv, "split|java|Java|0.003000|");
    assert_contains(csv, "split|jit|JIT compiler|0.016000|");
    assert_contains(csv, "split|gc|GC|0.096000|");
    assert_contains(csv, "split|native|Native|0.132000|");
    assert_contains(csv, "split|kernel|Kernel|0.008000|");
}

TEST(the_application_is_what_is_neither_jdk_nor_system)
{
    BUILDER builder = start_run();
    struct result_builder *b = &builder;
    uint32_t root = FRAME(b, "JavaMain", .module = "/jdk/lib/libjli.so");
    uint32_t top = FRAME(b, "App.main", .tier = TIER_INTERPRETED);
    SAMPLE(b, 70, root, top, FRAME(b, "App.parse", .tier = TIER_C2),
           FRAME(b, "java.util.HashMap.get", .tier = TIER_C2), FRAME(b, "gc", .module = LIBJVM));
    SAMPLE(b, 30, root, top, FRAME(b, "crunch", .module = "/app/libjni.so"),
           FRAME(b, "sin", .module = "/usr/lib/libm.so.6"));
    assert_contains(finish(b, 1), "top-hotspots|sin|sin|0.030000|s|30.000000|libm.so.6\r\n"
                                  "top-application|App.main|App.main|0.100000|s|100.000000|"
                                  "[Interpreted Java code]\r\n"
                                  "top-application|App.parse|App.parse|0.070000|s|70.000000|"
                                  "[Compiled Java code]\r\n"
                                  "top-application|crunch|crunch|0.030000|s|30.000000|libjni.so\r\n"
                                  "top-processes|");
}

TEST(every_flag_has_a_row_of_its_own)
{
    for (enum sample_flag flag = 0; flag < SAMPLE_FLAG_COUNT; flag++) {
        BUILDER builder = start_run();
        add_samples(&builder, 3, SAMPLE_BIT(flag));
        add_samples(&builder, 5, 0);
        builder_finish(&builder, US_PER_S);
        const char *row = strstr(print(&builder, &format_text), "37.5%  ");
        assert_non_null(row);
        assert_lacks(row + 1, "37.5%  ");
    }
}

TEST(doubtful_and_lost_samples_are_counted_by_reason)
{
    BUILDER builder = start_run();
    add_samples(&builder, 170, 0);
    add_samples(&builder, 10, SAMPLE_BIT(SAMPLE_TRUNCATED_COPY) | SAMPLE_BIT(SAMPLE_SCANNED));
    add_samples(&builder, 4, SAMPLE_BIT(SAMPLE_BROKEN_JVM));
    add_samples(&builder, 16, SAMPLE_BIT(SAMPLE_UNNAMED_JAVA) | SAMPLE_BIT(SAMPLE_UNNAMED_NATIVE));
    builder_count(&builder, COUNT_LOST_RING, 30);
    builder_count(&builder, COUNT_LOST_THROTTLED, 20);
    builder_count(&builder, COUNT_LOST_AGENT, 999);
    const char *csv = finish(&builder, 2);
    assert_contains(csv, "|samples|Samples taken|200|");
    assert_contains(csv, "|whole|Whole stacks|186||93.000000|");
    assert_contains(csv, "|lost|Lost|50||20.000000|");
    assert_contains(csv, "|lost.ring-full|Lost|30||12.000000|");
    assert_contains(csv, "|agent-records-lost|Lost agent records|999|");
    assert_contains(csv, "|truncated.copy|Truncated|10||5.000000|");
    assert_contains(csv, "|broken|Broken|4||2.000000|");
    assert_contains(csv, "|unnamed|Unnamed|16||8.000000|");
    assert_contains(csv, "advice|lost-samples|");
    assert_contains(csv, "advice|partial-stacks|");
}

TEST(hidden_kernel_time_is_part_of_the_cpu_time)
{
    BUILDER builder = start_run();
    result_writer_fact(builder.writer, 0, FACT_KERNEL_HIDDEN, "perf_event_paranoid is 2");
    add_samples(&builder, 110, 0);
    builder_count(&builder, COUNT_ACCOUNT_USER, NS_PER_S);
    builder_count(&builder, COUNT_ACCOUNT_KERNEL, NS_PER_S);
    const char *csv = finish(&builder, 2);
    assert_contains(csv, "|cpu-time|CPU Time|2.000000|");
    assert_contains(csv, "|sampled-time|Sampled|1.100000|");
    assert_contains(csv, "|Unsampled kernel time|0.900000|s|45.000000|");
    assert_contains(csv, "perf_event_paranoid is 2; to see it, run as root");
    assert_contains(csv, "|unsampled.other|Unsampled time|0.000000|");
    assert_contains(csv, "advice|hidden-kernel|");
    assert_contains(csv, "|App.run|1.100000|s|100.000000|");
}

TEST(per_cpu_sampling_is_advised_only_if_short_threads_explain_the_gap)
{
    for (unsigned short_threads = 3; short_threads <= 3000; short_threads *= 1000) {
        BUILDER builder = start_run();
        add_samples(&builder, 100, 0);
        builder_count(&builder, COUNT_ACCOUNT_USER, 3 * NS_PER_S);
        builder_count(&builder, COUNT_ACCOUNT_KERNEL, NS_PER_S);
        builder_count(&builder, COUNT_SHORT_THREADS, short_threads);
        const char *csv = finish(&builder, 4);
        assert_contains(csv, "|cpu-time|CPU Time|4.000000|");
        assert_contains(csv, "|unsampled.other|Unsampled time|3.000000|s|75.000000|");
        assert_int_equal(strstr(csv, "-knob per-cpu=true") != NULL, short_threads == 3000);
    }
}

TEST(advice_follows_the_data)
{
    BUILDER idle = start_run();
    add_samples(&idle, 5, 0);
    assert_contains(finish(&idle, 10), "advice|mostly-waiting|");
    assert_contains(print(&idle, &format_csv), "With only 5 samples");

    BUILDER client = start_run();
    builder_process(&client, 8, "java org.gradle.wrapper.GradleWrapperMain");
    assert_contains(finish(&client, 10), "--no-daemon");
    assert_lacks(print(&client, &format_csv), "mostly-waiting");

    BUILDER busy = start_run();
    add_samples(&busy, 30, 0);
    builder_thread(&busy, 8, "C2 CompilerThread0", THREAD_JIT);
    add_samples(&busy, 40, 0);
    builder_thread(&busy, 9, "GC Thread#0", THREAD_GC);
    add_samples(&busy, 30, 0);
    assert_contains(finish(&busy, 1), "warming up: 40%");
    assert_contains(print(&busy, &format_csv), "Garbage collection took 30%");
    assert_lacks(print(&busy, &format_csv), "few-samples");
}

static void add_span(struct result_builder *builder, enum span_kind kind, const char *name,
                     unsigned start_ms, unsigned end_ms)
{
    struct span_row span = {UINT64_C(1000) * start_ms, UINT64_C(1000) * (end_ms - start_ms), kind,
                            .name = name ? result_writer_string(builder->writer, name) : 0};
    result_writer_add(builder->writer, TABLE_SPANS, &span);
}

TEST(a_pause_is_not_taken_for_waiting)
{
    BUILDER busy = start_run();
    add_samples(&busy, 150, 0);
    add_span(&busy, SPAN_PAUSE, NULL, 0, 18000);
    assert_lacks(finish(&busy, 20), "advice|");

    BUILDER idle = start_run();
    add_samples(&idle, 20, 0);
    add_span(&idle, SPAN_PAUSE, NULL, 0, 18000);
    assert_contains(finish(&idle, 20), "busy for 10% of the time outside pauses");
    assert_contains(print(&idle, &format_csv), "paused for 90% of the time");
}

TEST(waiting_is_not_claimed_where_time_may_be_unseen)
{
    static const char *const facts[][2] = {
        {FACT_TARGET, "system"}, {FACT_SAMPLING_CPUS, "0"}, {FACT_KERNEL_HIDDEN, "paranoid"}};
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        BUILDER builder = start_run();
        result_writer_fact(builder.writer, 0, facts[i][0], facts[i][1]);
        add_samples(&builder, 5, 0);
        add_span(&builder, SPAN_PAUSE, NULL, 0, 1000);
        assert_lacks(finish(&builder, 10), "mostly-waiting");
    }
}

TEST(a_build_client_is_noticed_unless_its_daemon_was_profiled)
{
    static const char *const tools[][2] = {
        {"java gradle-gradle-cli-main-9.0.jar",
         "java org.gradle.launcher.daemon.bootstrap.GradleDaemon"},
        {"mvnd", "java org.mvndaemon.mvnd.common.MavenDaemon"},
        {"sbtn-x86_64-pc-", "java sbt-launch.jar"},
        {"bazel", "java A-server.jar"},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(tools); i++) {
        BUILDER builder = start_run();
        builder_process(&builder, 8, tools[i / 2][0]);
        if (i % 2)
            builder_process(&builder, 9, tools[i / 2][1]);
        assert_int_equal(!strstr(finish(&builder, 10), "build-daemon"), i % 2);
    }
}

TEST(processes_of_one_name_are_one_row)
{
    BUILDER builder = start_run();
    add_samples(&builder, 100, 0);
    for (uint32_t pid = 100; pid < 400; pid++) {
        builder_process(&builder, pid, "cc1");
        builder_thread(&builder, pid, "cc1", THREAD_APPLICATION);
        add_samples(&builder, 1, 0);
    }
    assert_contains(finish(&builder, 4), "top-processes|7|java App|1.000000|s|25.000000|");
    assert_contains(print(&builder, &format_text),
                    "  cc1         3.000s          75.0%  300 processes\n"
                    "  java App    1.000s          25.0%  7\n\n");
}

TEST(a_ring_buffer_counts_from_the_start_of_its_window)
{
    BUILDER builder = start_run();
    result_writer_fact(builder.writer, 0, FACT_RING_BUFFER, "2000000");
    add_span(&builder, SPAN_MARK, NULL, 61500, 61500);
    add_span(&builder, SPAN_MARK, "forgotten", 1000, 1000);
    add_span(&builder, SPAN_MARK, "warm", 60250, 60250);
    assert_contains(finish(&builder, 62), "|Start Time|2023-11-14 22:14:20 UTC|");
    assert_contains(print(&builder, &format_csv), "Use a longer -ring-buffer");
    assert_contains(print(&builder, &format_text), "Marks\n"
                                                   "  warm       0.250s\n"
                                                   "  [unnamed]  1.500s\n\n");
}

TEST(text_shows_one_of_the_jvms_that_are_alike)
{
    BUILDER builder = start_run();
    result_writer_fact(builder.writer, 0, FACT_LABEL_PREFIX "build", "old");
    result_writer_fact(builder.writer, 0, FACT_LABEL_PREFIX "build", "42");
    for (uint32_t pid = 20; pid < 23; pid++) {
        uint32_t process = builder_process(&builder, pid, "java Fork");
        result_writer_fact(builder.writer, process, FACT_JVM_VERSION, "17.0.9");
        if (pid == 22)
            result_writer_fact(builder.writer, process, FACT_JVM_PROBLEM, "no tables");
    }
    assert_contains(finish(&builder, 1), "platform|jvm.2|JVM|java Fork (PID: 21)|");
    assert_contains(print(&builder, &format_text), "  Start Time   2023-11-14 22:13:20 UTC\n"
                                                   "  Label build  42\n"
                                                   "  JVM          java Fork (PID: 20)\n"
                                                   "    Version    17.0.9\n"
                                                   "  JVM          java Fork (PID: 22)\n"
                                                   "    Version    17.0.9\n"
                                                   "    Problem    no tables\n"
                                                   "  JVM Count    3\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clean_run_has_a_short_summary),
        cmocka_unit_test(overlapping_pauses_count_once),
        cmocka_unit_test(time_is_split_by_thread_kind_and_leaf),
        cmocka_unit_test(the_application_is_what_is_neither_jdk_nor_system),
        cmocka_unit_test(every_flag_has_a_row_of_its_own),
        cmocka_unit_test(doubtful_and_lost_samples_are_counted_by_reason),
        cmocka_unit_test(hidden_kernel_time_is_part_of_the_cpu_time),
        cmocka_unit_test(per_cpu_sampling_is_advised_only_if_short_threads_explain_the_gap),
        cmocka_unit_test(advice_follows_the_data),
        cmocka_unit_test(a_pause_is_not_taken_for_waiting),
        cmocka_unit_test(waiting_is_not_claimed_where_time_may_be_unseen),
        cmocka_unit_test(a_build_client_is_noticed_unless_its_daemon_was_profiled),
        cmocka_unit_test(processes_of_one_name_are_one_row),
        cmocka_unit_test(a_ring_buffer_counts_from_the_start_of_its_window),
        cmocka_unit_test(text_shows_one_of_the_jvms_that_are_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
