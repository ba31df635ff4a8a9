#include "common/cursor.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/cleanup.h"
#include "tests/unit/unit.h"

TEST(integers_are_little_endian)
{
    const uint8_t bytes[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 0xff};
    struct cursor cursor = cursor_over(bytes, sizeof(bytes));
    assert_int_equal(cursor_u8(&cursor), 1);
    assert_int_equal(cursor_u16(&cursor), 0x0302);
    assert_int_equal(cursor_u32(&cursor), 0x07060504);
    assert_int_equal(cursor_u64(&cursor), 0xff0e0d0c0b0a0908);
    assert_int_equal(cursor_left(&cursor), 0);
    assert_false(cursor.failed);
}

TEST(a_failure_sticks_and_says_where)
{
    struct cursor cursor = cursor_over("abc", 3);
    assert_int_equal(cursor_u8(&cursor), 'a');
    assert_int_equal(cursor_u32(&cursor), 0);
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_true(cursor.failed);
    assert_int_equal(cursor.offset, 1);
    assert_int_equal(cursor_left(&cursor), 0);
}

TEST(huge_sizes_do_not_wrap)
{
    struct cursor cursor = cursor_over("abc", 3);
    assert_int_equal(cursor_u8(&cursor), 'a');
    assert_true(cursor_slice(&cursor, SIZE_MAX).failed);
    assert_true(cursor.failed);
}

TEST(a_slice_ends_before_its_parent)
{
    struct cursor cursor = cursor_over("abcd", 5);
    struct cursor slice = cursor_slice(&cursor, 2);
    assert_string_equal(cursor_string(&slice), "");
    assert_true(slice.failed);
    assert_string_equal(cursor_string(&cursor), "cd");
    assert_false(cursor.failed);
}

TEST(varints_round_trip_and_fail_when_cut)
{
    uint64_t seed = 1;
    for (int step = 0; step < 5000; step++) {
        uint64_t value = (step < 64 ? UINT64_MAX : random_word(&seed)) >> step % 64;
        CLEANUP(buffer_deinit) struct buffer bytes = {0};
        buffer_append_varint(&bytes, value);

        struct cursor whole = cursor_over(bytes.data, bytes.size);
        assert_int_equal(cursor_varint(&whole), value);
        assert_false(whole.failed);
        assert_int_equal(cursor_left(&whole), 0);

        struct cursor cut = cursor_over(bytes.data, bytes.size - 1);
        cursor_varint(&cut);
        assert_true(cut.failed);
    }
}

TEST(an_endless_varint_fails)
{
    uint8_t bytes[32];
    memset(bytes, 0x80, sizeof(bytes));
    bytes[sizeof(bytes) - 1] = 0;
    struct cursor cursor = cursor_over(bytes, sizeof(bytes));
    assert_int_equal(cursor_varint(&cursor), 0);
    assert_true(cursor.failed);
}

static void read_something(struct cursor *cursor, uint64_t *seed)
{
    size_t size = random_below(seed, 12);
    uint8_t copy[12];
    switch (random_below(seed, 5)) {
    case 0:
        cursor_copy(cursor, copy, size);
        break;
    case 1:
        cursor_varint(cursor);
        break;
    case 2:
        assert_in_range(strlen(cursor_string(cursor)), 0, cursor->size);
        break;
    case 3:
        cursor_seek(cursor, 3 * size);
        break;
    default:
        assert_in_range(cursor_slice(cursor, size).size, 0, cursor->size);
    }
}

/* Each input is an allocation of its exact size, so that ASan sees any read past it. */
TEST(random_reads_stay_inside)
{
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        size_t size = random_below(&seed, 40);
        AUTO_FREE uint8_t *bytes = alloc_zeroed(size, 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = random_below(&seed, 8) ? random_word(&seed) : 0;
        struct cursor cursor = cursor_over(bytes, size);
        for (int step = 0; step < 10; step++) {
            bool had_failed = cursor.failed;
            read_something(&cursor, &seed);
            assert_in_range(cursor.offset, 0, size);
            assert_true(cursor.failed || !had_failed);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_little_endian),
        cmocka_unit_test(a_failure_sticks_and_says_where),
        cmocka_unit_test(huge_sizes_do_not_wrap),
        cmocka_unit_test(a_slice_ends_before_its_parent),
        cmocka_unit_test(varints_round_trip_and_fail_when_cut),
        cmocka_unit_test(an_endless_varint_fails),
        cmocka_unit_test(random_reads_stay_inside),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
