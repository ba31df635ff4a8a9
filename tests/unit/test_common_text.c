#include "common/text.h"

#include <locale.h>
#include <wchar.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "tests/unit/unit.h"

static void assert_printed_as(const char *bytes, const char *expected)
{
    AUTO_FREE char *printed = text_printable(bytes);
    assert_string_equal(printed, expected);
}

TEST(prefixes_suffixes_and_base_names)
{
    assert_true(text_starts_with("libjvm.so", "lib") && text_starts_with("", ""));
    assert_false(text_starts_with("li", "lib"));
    assert_true(text_ends_with("libjvm.so", ".so") && text_ends_with(".so", ".so"));
    assert_false(text_ends_with("so", ".so"));
    assert_string_equal(path_base_name("/usr/bin/java"), "java");
    assert_string_equal(path_base_name("java"), "java");
}

TEST(text_stays_as_it_is)
{
    assert_printed_as("", "");
    assert_printed_as("<&\"\\;, é € 😀", "<&\"\\;, é € 😀");
}

TEST(modified_utf8_is_converted)
{
    assert_printed_as("\xed\xa0\xbd\xed\xb8\x80", "😀");
    assert_printed_as("\xc0\x80", "\\u0000");
    assert_printed_as("\xed\xa0\xbd!", "\\ud83d!");
    assert_printed_as("\xed\xb8\x80\xed\xa0\xbd", "\\ude00\\ud83d");
}

TEST(controls_and_stray_bytes_are_escaped)
{
    assert_printed_as("\033[2J\n\x7f", "\\u001b[2J\\u000a\\u007f");
    assert_printed_as("\xc2\x9b\xef\xbf\xbf", "\\u009b\\uffff");
    assert_printed_as("\xff\xe2\x82", "\\xff\\xe2\\x82");
    assert_printed_as("\xc0\xaf", "\\xc0\\xaf");                   /* overlong */
    assert_printed_as("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"); /* above U+10FFFF */
}

/* libc's decoder is the judge of what is UTF-8. */
static void assert_legal_in_xml(const char *text)
{
    mbstate_t shift = {0};
    for (size_t left = strlen(text); left;) {
        wchar_t code;
        size_t length = mbrtowc(&code, text, left, &shift);
        assert_in_range(length, 1, 4);
        assert_in_range(code, 0x20, 0x10ffff);
        assert_not_in_range(code, 0x7f, 0x9f);
        assert_not_in_range(code, 0xd800, 0xdfff);
        assert_not_in_range(code, 0xfffe, 0xffff);
        text += length;
        left -= length;
    }
}

TEST(a_byte_fares_the_same_anywhere_in_plain_text)
{
    for (int byte = 1; byte <= UINT8_MAX; byte++) {
        AUTO_FREE char *alone = text_printable((char[]){(char)byte, '\0'});
        for (int before = 0; before < 17; before++) {
            AUTO_FREE char *text = string_format("%*s%c~~~~~~~~", before, "", byte);
            AUTO_FREE char *expected = string_format("%*s%s~~~~~~~~", before, "", alone);
            AUTO_FREE char *printable = text_printable(text);
            assert_string_equal(printable, expected);
        }
    }
}

TEST(any_bytes_become_legal_text_that_passes_unchanged)
{
    static const uint8_t edges[] = {0,    0x1b, 'a',  0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xb0,
                                    0xbe, 0xbf, 0xc0, 0xc2, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xf8};
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        size_t size = random_below(&seed, 10);
        AUTO_FREE uint8_t *bytes = alloc_zeroed(size, 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = round % 4 ? edges[random_below(&seed, sizeof(edges))] : random_word(&seed);

        CLEANUP(buffer_deinit) struct buffer printed = {0};
        text_append_printable(&printed, (const char *)bytes, size);
        assert_int_equal(strlen(buffer_text(&printed)), printed.size);
        assert_int_equal(printed.size == 0, size == 0);
        assert_legal_in_xml(buffer_text(&printed));
        assert_printed_as(buffer_text(&printed), buffer_text(&printed));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prefixes_suffixes_and_base_names),
        cmocka_unit_test(text_stays_as_it_is),
        cmocka_unit_test(modified_utf8_is_converted),
        cmocka_unit_test(controls_and_stray_bytes_are_escaped),
        cmocka_unit_test(a_byte_fares_the_same_anywhere_in_plain_text),
        cmocka_unit_test(any_bytes_become_legal_text_that_passes_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
