/* Filters, modes and grouping keys, on small results. */
#include "report/filter.h"
#include "result/vocabulary.h"
#include "tests/unit/result_builder.h"
#include "tests/unit/unit.h"

static struct result_builder example(void)
{
    struct result_builder builder = builder_start(NULL), *b = &builder;
    uint32_t start = FRAME(b, "start_thread", .module = "/lib/libc.so.6");
    uint32_t run = FRAME(b, "p.A.run", "p.A.run()", "p/A.java", .tier = TIER_C2, .line = 3);
    uint32_t each = FRAME(b, "java.util.List.forEach", .tier = TIER_C2);
    uint32_t next = FRAME(b, "java.util.List.next", .tier = TIER_C2);
    uint32_t add = FRAME(b, "B.add", .file = "B.java", .tier = TIER_C2, .line = 9, .address = 0x40,
                         .is_inlined = true);
    uint32_t mark = FRAME(b, "G1<a::b>::operator<", .module = "/usr/lib/libjvm.so");
    uint32_t cut = FRAME(b, FUNCTION_TRUNCATED, .kind = KIND_MARKER);

    result_writer_fact(b->writer, 0, FACT_RANK, "4");
    result_writer_fact(b->writer, builder_process(b, 7, "java A"), FACT_CONTAINER, "web");
    builder_thread(b, 8, "worker", THREAD_APPLICATION);
    SAMPLE(b, 1, start, run, each, next);
    SAMPLE(b, 2, start, run, each, next, add);
    b->like = (struct sample_row){.time_us = US_PER_S, .cpu = 3, .peer = b->thread};
    builder_process(b, 9, "other");
    builder_thread(b, 9, "GC", THREAD_GC);
    SAMPLE(b, 4, start, mark);
    SAMPLE(b, 8, cut, each);
    builder_finish(b, 2 * US_PER_S);
    return builder;
}

static uint64_t total_ms(const struct result_builder *builder, const char *options)
{
    CLEANUP(query_deinit) struct query query = query_of(options);
    struct error error;
    CLEANUP(profile_deinit) struct profile profile;
    assert_true(profile_init(&profile, builder->result, &query, &error));
    return profile.total / NS_PER_MS;
}

TEST(each_key_filters)
{
    static const struct {
        const char *options;
        uint64_t ms;
    } cases[] = {
        {"filter function=*.List.*", 1 + 8},
        {"filter function=p.A.run", 0},
        {"filter stack=p.A.run()", 1 + 2},
        {"filter stack=start_thread|filter stack!=B.add", 1 + 4},
        {"filter stack=B.add|filter stack=[truncated]", 2 + 8},
        {"filter stack=p.A.run|filter function=*next", 1},
        {"filter thread=GC|filter thread=8", 15},
        {"filter thread!=worker (TID: 8)|filter module=/usr/*", 4},
        {"filter class=G1<a::b>", 4},
        {"filter class=java.util.List", 1 + 8},
        {"filter java-package=[Default package]", 2},
        {"filter java-package=java.*", 1 + 8},
        {"filter source-file=B.java|filter source-line=B.java:9|filter address=0x40", 2},
        {"filter container=web|filter rank=4|filter process=7", 1 + 2},
        {"filter container=[Host]|filter thread-kind=GC", 4 + 8},
        {"filter cpuid=3|filter cpuid=cpu_9|filter holder=worker", 4 + 8},
        {"filter wait-kind!=running", 0},
        {"time-filter :1", 1 + 2},
        {"time-filter 1:", 4 + 8},
    };
    BUILDER builder = example();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (total_ms(&builder, cases[i].options) != cases[i].ms)
            fail_msg("%s", cases[i].options);
}

TEST(a_star_matches_anything)
{
    assert_true(pattern_matches("a*b*c", "abbcbc") && pattern_matches("**", ""));
    assert_false(pattern_matches("a*b", "abc") || pattern_matches("[ab]", "a"));
}

static const char *stacks(struct result_builder *builder, const char *options)
{
    CLEANUP(query_deinit) struct query query = query_of(options);
    return builder_collapse(builder, query);
}

TEST(call_stack_modes_prune_the_system)
{
    BUILDER builder = example();
    assert_string_equal(stacks(&builder, "call-stack-mode user-only"),
                        "[Outside user code] 4000\n"
                        "[truncated];[Outside user code] 8000\n"
                        "p.A.run 1000\n"
                        "p.A.run;B.add 2000\n");
    assert_string_equal(stacks(&builder, "call-stack-mode user-plus-one|filter thread=worker"),
                        "p.A.run;java.util.List.forEach 1000\n"
                        "p.A.run;java.util.List.forEach;B.add 2000\n");
    /* What a mode has added to the result does not show in a later query. */
    assert_null(strstr(stacks(&builder, ""), "Outside"));
}

TEST(without_inlining_the_host_has_the_time_and_the_address)
{
    BUILDER builder = example();
    assert_string_equal(stacks(&builder, "inline-mode off|filter address=0x40"),
                        "start_thread;p.A.run;java.util.List.forEach;java.util.List.next 2000\n");
}

TEST(a_time_filter_cuts_a_wait)
{
    BUILDER builder = builder_start(NULL);
    builder.metric = METRIC_WAIT_TIME;
    builder.like = (struct sample_row){.time_us = US_PER_S, .duration_us = US_PER_S};
    SAMPLE(&builder, 3000, FRAME(&builder, .name = "f"));
    builder_finish(&builder, 3 * US_PER_S);
    assert_int_equal(total_ms(&builder, "time-filter 1.25:1.75"), 1500);
    assert_int_equal(total_ms(&builder, "time-filter :1"), 0);
    assert_int_equal(total_ms(&builder, "time-filter 2:"), 0);
}

TEST(bad_values_are_usage_errors)
{
    static const char *const cases[][2] = {
        {"filter", "main"},      {"filter", "=x"},          {"filter", "colour=x"},
        {"time-filter", "1"},    {"time-filter", "2:1"},    {"time-filter", "-1:"},
        {"time-filter", ":0"},   {"time-filter", "1.2.3:"}, {"inline-mode", "yes"},
        {"call-stack-mode", ""}, {"group-by", "thread,"},   {"colour", "x"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(query_deinit) struct query query = DEFAULT_QUERY;
        struct error error = {0};
        assert_false(query_set(&query, cases[i][0], cases[i][1], &error));
        assert_true(error.is_usage);
    }
}

static void add_event(struct result_builder *builder, const char *name, uint64_t count,
                      uint32_t frame)
{
    builder->metric = name;
    builder->unit = UNIT_EVENTS;
    builder_sample(builder, count, &frame, 1);
}

TEST(rates_need_enough_samples_and_counted_events)
{
    BUILDER builder = builder_start(NULL);
    result_writer_fact(builder.writer, 0, FACT_EVENTS,
                       "cycles:sa=10,instructions:sa=10,branches:sa=1,branch-misses:sa=1");
    result_writer_fact(builder.writer, 0, FACT_COUNTED_PREFIX EVENT_BRANCH_MISSES, "0");
    uint32_t hot = FRAME(&builder, .name = "hot"), cold = FRAME(&builder, .name = "cold");
    add_event(&builder, EVENT_INSTRUCTIONS, 190, cold);
    add_event(&builder, EVENT_CYCLES, 100, cold);
    add_event(&builder, EVENT_INSTRUCTIONS, 200, hot);
    add_event(&builder, EVENT_CYCLES, 500, hot);
    add_event(&builder, EVENT_BRANCHES, 100, hot);
    add_event(&builder, EVENT_SLOTS, 1000, hot);
    add_event(&builder, EVENT_RETIRING, 300, hot);
    add_event(&builder, EVENT_FRONT_END, 100, hot);
    add_event(&builder, EVENT_BACK_END, 450, hot);
    builder_finish(&builder, US_PER_S);

    const char *csv = builder_print(&builder, &report_hw_events, DEFAULT_QUERY, &format_csv,
                                    (struct format_options){0});
    assert_contains(csv, ",CPI Rate,Branch Mispredict Rate,Retiring,Front-End Bound,Back-End "
                         "Bound,Bad Speculation,");
    assert_contains(
        csv,
        "\nhot,500,200,100,,1000,300,100,450,2.500000,,30.000000,10.000000,45.000000,15.000000,");
    assert_contains(csv, "\ncold,100,190,0,,0,0,0,0,,,,,,,");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_key_filters),
        cmocka_unit_test(a_star_matches_anything),
        cmocka_unit_test(call_stack_modes_prune_the_system),
        cmocka_unit_test(without_inlining_the_host_has_the_time_and_the_address),
        cmocka_unit_test(a_time_filter_cuts_a_wait),
        cmocka_unit_test(bad_values_are_usage_errors),
        cmocka_unit_test(rates_need_enough_samples_and_counted_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
