#include "cli/choices.h"
#include "cli/value.h"
#include "tests/unit/unit.h"

TEST(integers_are_plain_digits_in_range)
{
    struct error error;
    uint64_t value;
    assert_true(value_parse_integer("-limit", "010", 1, 10, &value, &error));
    assert_int_equal(value, 10);

    const char *wrong[] = {"", "0", "11", "-1", "+1", " 1", "1 ", "1.0", "0x1", "1k"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_false(value_parse_integer("-limit", wrong[i], 1, 10, &value, &error));
        assert_true(error.is_usage);
        assert_contains(error.message, "-limit takes a whole number from 1 to 10");
    }
    assert_false(value_parse_integer("", "18446744073709551616", 0, UINT64_MAX, &value, &error));
}

TEST(decimals_are_plain_notation_in_range)
{
    struct error error;
    double value;
    assert_true(value_parse_decimal("x", "0.01", 0.01, 1000, &value, &error) && value == 0.01);
    assert_true(value_parse_decimal("x", ".5", 0.01, 1000, &value, &error) && value == 0.5);
    assert_true(value_parse_decimal("x", "1000", 0.01, 1000, &value, &error) && value == 1000);

    const char *wrong[] = {"", ".", "1000.1", "1,5", "1e2", "nan", "inf", "-1", "1.2.3", "5s"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(value_parse_decimal("x", wrong[i], 0, 1000, &value, &error));
}

TEST(booleans_have_several_spellings)
{
    struct error error;
    bool value;
    assert_true(value_parse_boolean("x", "True", &value, &error) && value);
    assert_true(value_parse_boolean("x", "off", &value, &error) && !value);
    assert_false(value_parse_boolean("x", "maybe", &value, &error));
}

static const struct choices fruits = {
    .noun = "fruit",
    .items =
        (const struct choice[]){
            {"apple", ""}, {"blood-orange", ""}, {"cherry", ""}, {"pomme", NULL}, {0}},
};

static void assert_refused(const char *word, const char *message, const char *hint)
{
    struct error error;
    size_t index;
    assert_false(choices_find(&fruits, word, &index, &error));
    assert_true(error.is_usage);
    assert_contains(error.message, message);
    assert_string_equal(error.hint, hint);
}

TEST(a_wrong_choice_gets_the_nearest)
{
    assert_refused("chrery", "unknown fruit 'chrery'", "did you mean cherry?");
    assert_refused("APPLE", "unknown fruit", "did you mean apple?");
    assert_refused("orange", "unknown fruit", "did you mean blood-orange?");
    assert_refused("kiwi", "unknown fruit", "use apple, blood-orange or cherry");

    char long_word[500] = {0};
    memset(long_word, 'x', sizeof(long_word) - 1);
    assert_refused(long_word, "unknown fruit", "use apple, blood-orange or cherry");
}

TEST(an_alias_is_accepted)
{
    struct error error;
    size_t index;
    assert_true(choices_find(&fruits, "pomme", &index, &error));
    assert_int_equal(index, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_plain_digits_in_range),
        cmocka_unit_test(decimals_are_plain_notation_in_range),
        cmocka_unit_test(booleans_have_several_spellings),
        cmocka_unit_test(a_wrong_choice_gets_the_nearest),
        cmocka_unit_test(an_alias_is_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
