#include "report/formats/text_width.h"
#include "tests/unit/result_builder.h"
#include "tests/unit/unit.h"

static void assert_shortened(const char *name, size_t width, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};
    text_append_shortened(&out, name, width);
    assert_string_equal(buffer_text(&out), expected);
}

TEST(a_long_name_loses_its_parameters_and_then_its_middle)
{
    const char *name = "java.util.HashMap.get(java.lang.Object)";
    assert_shortened(name, 39, name);
    assert_shortened(name, 30, "java.util.HashMap.get(java....");
    assert_shortened(name, 22, "java.util.HashMap.get");
    assert_shortened(name, 19, "java....HashMap.get");
    assert_shortened("a rather long thread name (TID: 7)", 19, "a ra...ame (TID: 7)");
    assert_shortened("日本語日本語日本語", 12, "日...日本語");
}

static void assert_readable(struct cell cell, const char *expected)
{
    struct cell_scratch scratch;
    assert_string_equal(cell_readable(cell, &scratch), expected);
}

TEST(numbers_are_rounded_but_not_to_all_or_nothing)
{
    assert_readable(cell_seconds(1999500000), "2.000s");
    assert_readable(cell_number(CELL_COUNT, 1234567), "1,234,567");
    assert_readable(cell_number(CELL_COUNT, 0), "0");
    assert_readable(cell_percent(2, 3), "66.7%");
    assert_readable(cell_percent(1, 100000), "<0.1%");
    assert_readable(cell_percent(99999, 100000), ">99.9%");
    assert_readable(cell_percent(9994, 10000), "99.9%");
    assert_readable(cell_percent(UINT64_MAX, UINT64_MAX), "100.0%");
    assert_readable(cell_percent(0, 0), "");
}

static const char *print(struct result_builder *builder, const struct report_type *type,
                         size_t width)
{
    return builder_print(builder, type, DEFAULT_QUERY, &format_text,
                         (struct format_options){.width = width});
}

TEST(wide_and_combining_characters_line_up)
{
    BUILDER builder = builder_start(NULL);
    SAMPLE(&builder, 3, FRAME(&builder, "計算する関数", .module = "/m"));
    SAMPLE(&builder, 1, FRAME(&builder, "cafe\u0301", .module = "/m"));
    builder_finish(&builder, US_PER_S);
    assert_string_equal(print(&builder, &report_hotspots, 80),
                        "Function      CPU Time  % of CPU Time  Total Time  Module\n"
                        "------------  --------  -------------  ----------  ------\n"
                        "計算する関数    0.003s          75.0%      0.003s  m\n"
                        "cafe\u0301            0.001s          25.0%      0.001s  m\n");
}

TEST(a_deep_tree_gives_its_depth_as_a_number)
{
    enum {
        DEPTH = 50000
    };
    BUILDER builder = builder_start(NULL);
    AUTO_FREE uint32_t *frames = alloc_zeroed(DEPTH, sizeof(uint32_t));
    for (size_t i = 0; i < DEPTH; i++)
        frames[i] = FRAME(&builder, .name = "descend");
    builder_sample(&builder, NS_PER_S, frames, DEPTH);
    builder_finish(&builder, US_PER_S);
    assert_contains(print(&builder, &report_top_down, 61),
                    "\n         50000 descend                  100.0%         1.000s\n");
    assert_contains(print(&builder, &report_hotspots, 0),
                    "\ndescend     1.000s         100.0%      1.000s");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_name_loses_its_parameters_and_then_its_middle),
        cmocka_unit_test(numbers_are_rounded_but_not_to_all_or_nothing),
        cmocka_unit_test(wide_and_combining_characters_line_up),
        cmocka_unit_test(a_deep_tree_gives_its_depth_as_a_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
