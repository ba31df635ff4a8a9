/* The reports and the collapsed export of small results, to the byte. */
#include "result/vocabulary.h"
#include "tests/unit/result_builder.h"
#include "tests/unit/unit.h"

#define BY(...)                                                                                    \
    ((struct query){METRIC_CPU_TIME,                                                               \
                    .grouping = {{__VA_ARGS__}, COUNT_OF(((enum key_id[]){__VA_ARGS__}))}})

#define USES "CPU Time:Effective Time,CPU Time:Spin Time,CPU Time:Overhead Time,"
#define NO_WASTE "0.000000,0.000000,"

static struct result_builder example(void)
{
    struct result_builder builder = builder_start(NULL), *b = &builder;
    uint32_t top = FRAME(b, "A.main", "A.main()", "p/A.java", .tier = TIER_INTERPRETED, .line = 3);
    uint32_t cold = FRAME(b, "A.f", "A.f(int)", "p/A.java", .tier = TIER_INTERPRETED, .line = 10);
    uint32_t hot = FRAME(b, "A.f", "A.f(int)", "p/A.java", .tier = TIER_C2, .line = 11);
    uint32_t other = FRAME(b, "A.f", "A.f(long)", "p/A.java", .tier = TIER_C1, .line = 20);
    uint32_t copy = FRAME(b, "memcpy", .module = "/lib/libc.so.6", .start_address = 0x1f0);
    uint32_t cut = FRAME(b, FUNCTION_TRUNCATED, .kind = KIND_MARKER);

    builder_process(b, 7, "java A");
    builder_thread(b, 8, "worker", THREAD_APPLICATION);
    SAMPLE(b, 100, top, cold);
    SAMPLE(b, 400, top, hot, hot, hot);
    builder_thread(b, 9, "worker", THREAD_APPLICATION);
    SAMPLE(b, 200, top, other);
    SAMPLE(b, 50, top, hot, copy);
    builder_thread(b, 10, "GC Thread#0", THREAD_GC);
    SAMPLE(b, 250, cut, copy);
    builder_finish(b, US_PER_S);
    return builder;
}

static const char *csv(struct result_builder *builder, const struct report_type *type,
                       struct query query)
{
    return builder_print(builder, type, query, &format_csv, (struct format_options){0});
}

TEST(hotspots_count_recursion_once_and_keep_overloads_apart)
{
    BUILDER builder = example();
    assert_string_equal(
        csv(&builder, &report_hotspots, DEFAULT_QUERY),
        "Function,CPU Time," USES "Module,Function (Full),Source File,Start Address,% of CPU Time,"
        "Total Time\r\n"
        "A.f,0.500000,0.500000," NO_WASTE
        "[Compiled Java code],A.f(int),p/A.java,,50.000000,0.550000\r\n"
        "memcpy,0.300000,0.300000," NO_WASTE "libc.so.6,memcpy,,0x1f0,30.000000,0.300000\r\n"
        "A.f,0.200000,0.200000," NO_WASTE
        "[Compiled Java code],A.f(long),p/A.java,,20.000000,0.200000\r\n");
}

TEST(a_function_lists_its_lines_hottest_first)
{
    BUILDER builder = example();
    struct query query = DEFAULT_QUERY;
    query.limit = 1;
    assert_string_equal(
        builder_print(&builder, &report_hotspots, query, &format_xml, (struct format_options){0}),
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<prof-report version=\"1\" report=\"hotspots\">\n"
        "  <hotspots metric=\"cpu-time\" unit=\"s\" total=\"1.000000\">\n"
        "    <function name=\"A.f\" self=\"0.500000\" effective-time=\"0.500000\" "
        "spin-time=\"0.000000\" overhead-time=\"0.000000\" module=\"[Compiled Java code]\" "
        "full-name=\"A.f(int)\" kind=\"java\" file=\"p/A.java\" percent=\"50.000000\" "
        "total=\"0.550000\">\n"
        "      <line number=\"11\" self=\"0.400000\"/>\n"
        "      <line number=\"10\" self=\"0.100000\"/>\n"
        "    </function>\n"
        "  </hotspots>\n"
        "</prof-report>\n");
}

TEST(each_key_groups_as_it_says)
{
    BUILDER builder = example();
    assert_string_equal(
        csv(&builder, &report_hotspots, BY(KEY_THREAD)),
        "Thread,CPU Time," USES "TID,Thread Kind,Process,PID,% of CPU Time\r\n"
        "worker (TID: 8),0.500000,0.500000," NO_WASTE "8,application,java A,7,50.000000\r\n"
        "GC Thread#0 (TID: 10),0.250000,0.250000," NO_WASTE "10,GC,java A,7,25.000000\r\n"
        "worker (TID: 9),0.250000,0.250000," NO_WASTE "9,application,java A,7,25.000000\r\n");
    assert_string_equal(csv(&builder, &report_hotspots, BY(KEY_PROCESS)),
                        "Process,CPU Time," USES
                        "PID,% of CPU Time\r\njava A,1.000000,1.000000," NO_WASTE
                        "7,100.000000\r\n");
    assert_string_equal(
        csv(&builder, &report_hotspots, BY(KEY_MODULE)),
        "Module,CPU Time," USES "Module Path,% of CPU Time,Total Time\r\n"
        "[Compiled Java code],0.600000,0.600000," NO_WASTE ",60.000000,0.650000\r\n"
        "libc.so.6,0.300000,0.300000," NO_WASTE "/lib/libc.so.6,30.000000,0.300000\r\n"
        "[Interpreted Java code],0.100000,0.100000," NO_WASTE ",10.000000,0.750000\r\n");
    assert_string_equal(csv(&builder, &report_hotspots, BY(KEY_THREAD_KIND, KEY_TIER)),
                        "Thread Kind,Tier,CPU Time," USES "% of CPU Time\r\n"
                        "application,C2,0.400000,0.400000," NO_WASTE "40.000000\r\n"
                        "GC,native,0.250000,0.250000," NO_WASTE "25.000000\r\n"
                        "application,C1,0.200000,0.200000," NO_WASTE "20.000000\r\n"
                        "application,interpreted,0.100000,0.100000," NO_WASTE "10.000000\r\n"
                        "application,native,0.050000,0.050000," NO_WASTE "5.000000\r\n");
    assert_string_equal(
        csv(&builder, &report_hotspots, BY(KEY_SOURCE_LINE)),
        "Source Line,CPU Time," USES "Source File,Function,Module,% of CPU Time,"
        "Total Time\r\n"
        "11,0.400000,0.400000," NO_WASTE "p/A.java,A.f,[Compiled Java code],40.000000,0.450000\r\n"
        ",0.300000,0.300000," NO_WASTE ",memcpy,libc.so.6,30.000000,0.300000\r\n"
        "20,0.200000,0.200000," NO_WASTE "p/A.java,A.f,[Compiled Java code],20.000000,0.200000\r\n"
        "10,0.100000,0.100000," NO_WASTE
        "p/A.java,A.f,[Interpreted Java code],10.000000,0.100000\r\n");
}

static const char *text(struct result_builder *builder, const struct report_type *type,
                        struct query query)
{
    return builder_print(builder, type, query, &format_text, (struct format_options){0});
}

TEST(top_down_merges_a_method_across_tiers_and_lines)
{
    BUILDER builder = example();
    assert_string_equal(text(&builder, &report_top_down, DEFAULT_QUERY),
                        "Function Stack  CPU Time:Total  CPU Time:Self  Module\n"
                        "--------------  --------------  -------------  -----------------------\n"
                        "Total                   100.0%         0.000s\n"
                        " A.main                  75.0%         0.000s  [Interpreted Java code]\n"
                        "  A.f(int)               55.0%         0.100s  [Compiled Java code]\n"
                        "   A.f(int)              40.0%         0.000s  [Compiled Java code]\n"
                        "    A.f(int)             40.0%         0.400s  [Compiled Java code]\n"
                        "   memcpy                 5.0%         0.050s  libc.so.6\n"
                        "  A.f(long)              20.0%         0.200s  [Compiled Java code]\n"
                        " [truncated]             25.0%         0.000s\n"
                        "  memcpy                 25.0%         0.250s  libc.so.6\n");
}

TEST(a_limit_keeps_the_heaviest_part_of_the_tree)
{
    BUILDER builder = example();
    struct query query = BY(KEY_THREAD_KIND);
    query.limit = 7;
    assert_string_equal(csv(&builder, &report_top_down, query),
                        "Function Stack,CPU Time:Total,CPU Time:Self,Module,Function (Full),"
                        "Source File,Start Address\r\n"
                        "Total,100.000000,0.000000,,,,\r\n"
                        " application,75.000000,0.000000,,,,\r\n"
                        "  A.main,75.000000,0.000000,[Interpreted Java code],A.main(),p/A.java,\r\n"
                        "   A.f,55.000000,0.100000,[Compiled Java code],A.f(int),p/A.java,\r\n"
                        "    A.f,40.000000,0.000000,[Compiled Java code],A.f(int),p/A.java,\r\n"
                        "     A.f,40.000000,0.400000,[Compiled Java code],A.f(int),p/A.java,\r\n"
                        " GC,25.000000,0.000000,,,,\r\n");
}

TEST(callstacks_list_each_chain_of_callers)
{
    BUILDER builder = example();
    struct query query = {.limit = 2};
    assert_string_equal(text(&builder, &report_callstacks, query),
                        "Function  Function Stack  CPU Time  Module\n"
                        "--------  --------------  --------  -----------------------\n"
                        "A.f(int)                    0.500s  [Compiled Java code]\n"
                        "          A.f(int)          0.400s  [Compiled Java code]\n"
                        "          A.f(int)          0.000s  [Compiled Java code]\n"
                        "          A.main            0.000s  [Interpreted Java code]\n"
                        "\n"
                        "          A.main            0.100s  [Interpreted Java code]\n"
                        "\n"
                        "memcpy                      0.300s  libc.so.6\n"
                        "          [truncated]       0.250s\n"
                        "\n"
                        "          A.f(int)          0.050s  [Compiled Java code]\n"
                        "          A.main            0.000s  [Interpreted Java code]\n");
}

TEST(gprof_cc_counts_a_recursive_call_once)
{
    BUILDER builder = example();
    assert_string_equal(
        csv(&builder, &report_gprof_cc, (struct query){.limit = 2}),
        "Index,% CPU Time:Total,CPU Time:Self,CPU Time:Children,Name,Index,Module\r\n"
        "[1],75.000000,0.000000,0.750000,A.main,[1],[Interpreted Java code]\r\n"
        ",,0.100000,0.450000,A.f,[2],[Compiled Java code]\r\n"
        ",,0.200000,0.000000,A.f,[5],[Compiled Java code]\r\n"
        ",,0.400000,0.000000,A.f,[2],[Compiled Java code]\r\n"
        ",,0.100000,0.450000,A.main,[1],[Interpreted Java code]\r\n"
        "[2],55.000000,0.500000,0.050000,A.f,[2],[Compiled Java code]\r\n"
        ",,0.400000,0.000000,A.f,[2],[Compiled Java code]\r\n"
        ",,0.050000,0.000000,memcpy,[3],libc.so.6\r\n");
}

TEST(the_timeline_spreads_a_wait_over_its_bins)
{
    BUILDER builder = builder_start(NULL);
    builder.metric = METRIC_WAIT_TIME;
    builder.like = (struct sample_row){.time_us = 400000, .duration_us = 400000};
    SAMPLE(&builder, 400, FRAME(&builder, .name = "f"));
    builder_finish(&builder, US_PER_S);
    assert_string_equal(csv(&builder, &report_timeline, (struct query){.limit = 4}),
                        "timeBin,Bin Start Time,Bin End Time,Wait Time:Self\r\n"
                        "0,0.000000,0.250000,0.000000\r\n"
                        "1,0.250000,0.500000,0.100000\r\n"
                        "2,0.500000,0.750000,0.250000\r\n"
                        "3,0.750000,1.000000,0.050000\r\n");
    assert_contains(csv(&builder, &report_timeline, DEFAULT_QUERY), "\n49,0.980000,1.000000,");
}

TEST(collapsed_stacks_merge_overloads)
{
    BUILDER builder = example();
    assert_string_equal(builder_collapse(&builder, DEFAULT_QUERY), "A.main;A.f 300000\n"
                                                                   "A.main;A.f;A.f;A.f 400000\n"
                                                                   "A.main;A.f;memcpy 50000\n"
                                                                   "[truncated];memcpy 250000\n");
    assert_string_equal(builder_collapse(&builder, BY(KEY_PROCESS, KEY_THREAD)),
                        "java A;GC Thread#0 (TID: 10);[truncated];memcpy 250000\n"
                        "java A;worker (TID: 8);A.main;A.f 100000\n"
                        "java A;worker (TID: 8);A.main;A.f;A.f;A.f 400000\n"
                        "java A;worker (TID: 9);A.main;A.f 200000\n"
                        "java A;worker (TID: 9);A.main;A.f;memcpy 50000\n");
}

TEST(a_sample_without_a_stack_or_a_thread_still_counts)
{
    BUILDER builder = builder_start(NULL);
    builder_sample(&builder, 3 * NS_PER_MS, NULL, 0);
    SAMPLE(&builder, 1, FRAME(&builder, .name = "f"));
    builder_finish(&builder, US_PER_S);
    assert_string_equal(builder_collapse(&builder, DEFAULT_QUERY), "[unknown] 3000\nf 1000\n");
    assert_contains(csv(&builder, &report_hotspots, DEFAULT_QUERY),
                    "\n[unknown],0.003000,0.003000," NO_WASTE
                    "[unknown],[unknown],,,75.000000,0.003000\r\nf,");
}

TEST(without_stacks_no_total_is_claimed)
{
    BUILDER builder = builder_start(NULL);
    result_writer_fact(builder.writer, 0, FACT_STACKS, "false");
    SAMPLE(&builder, 10, FRAME(&builder, "f", .module = "/a"));
    builder_finish(&builder, US_PER_S);
    assert_contains(csv(&builder, &report_hotspots, DEFAULT_QUERY),
                    "\nf,0.010000,0.010000," NO_WASTE "a,f,,,100.000000,\r\n");
    for (size_t i = 0; report_type_at(i) != &report_timeline; i++)
        assert_contains(text(&builder, report_type_at(i), DEFAULT_QUERY),
                        "Stacks were not collected");
}

TEST(other_metrics_are_left_out)
{
    BUILDER builder = builder_start(NULL);
    result_writer_fact(builder.writer, 0, FACT_ANALYSIS, "hotspots");
    struct metric_row metric = {.name = result_writer_string(builder.writer, "allocated")};
    struct sample_row sample = {
        .weight = NS_PER_S, .metric = result_writer_add(builder.writer, TABLE_METRICS, &metric)};
    result_writer_add(builder.writer, TABLE_SAMPLES, &sample);
    builder_finish(&builder, US_PER_S);
    assert_string_equal(text(&builder, &report_hotspots, DEFAULT_QUERY),
                        "The result has no samples.\n");
    assert_string_equal(builder_collapse(&builder, DEFAULT_QUERY), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hotspots_count_recursion_once_and_keep_overloads_apart),
        cmocka_unit_test(a_function_lists_its_lines_hottest_first),
        cmocka_unit_test(each_key_groups_as_it_says),
        cmocka_unit_test(top_down_merges_a_method_across_tiers_and_lines),
        cmocka_unit_test(a_limit_keeps_the_heaviest_part_of_the_tree),
        cmocka_unit_test(callstacks_list_each_chain_of_callers),
        cmocka_unit_test(gprof_cc_counts_a_recursive_call_once),
        cmocka_unit_test(the_timeline_spreads_a_wait_over_its_bins),
        cmocka_unit_test(collapsed_stacks_merge_overloads),
        cmocka_unit_test(a_sample_without_a_stack_or_a_thread_still_counts),
        cmocka_unit_test(without_stacks_no_total_is_claimed),
        cmocka_unit_test(other_metrics_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
