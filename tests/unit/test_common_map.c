#include "common/map.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

enum {
    MAX_KEYS = 500
};

TEST(all_zeroes_is_empty)
{
    struct map map = {0};
    assert_null(map_get(&map, 0));
    assert_null(map_remove(&map, 0));
    assert_null(map_next(&map, NULL));
    map_deinit(&map);
}

static void assert_holds_exactly(const struct map *map, const uint64_t *keys, void *const *values,
                                 size_t key_count)
{
    size_t present = 0, visited = 0;
    for (size_t i = 0; i < key_count; i++) {
        assert_ptr_equal(map_get(map, keys[i]), values[i]);
        present += values[i] != NULL;
    }
    map_for_each(entry, map) {
        assert_ptr_equal(map_get(map, entry->key), entry->value);
        visited++;
    }
    assert_int_equal(map->count, present);
    assert_int_equal(visited, present);
}

static void compare_with_array(uint64_t seed, size_t key_count)
{
    static char targets[64];
    uint64_t keys[MAX_KEYS] = {0, UINT64_MAX};
    void *values[MAX_KEYS] = {0};
    for (size_t i = 2; i < key_count; i++)
        keys[i] = i % 2 ? random_word(&seed) : i << 12;

    struct map map = {0};
    for (int step = 0; step < 4000; step++) {
        size_t i = random_below(&seed, key_count);
        void *value = random_below(&seed, 5) < 3 ? targets + step % sizeof(targets) : NULL;
        void *previous = value ? map_put(&map, keys[i], value) : map_remove(&map, keys[i]);
        assert_ptr_equal(previous, values[i]);
        values[i] = value;
        if (step % 50 == 0)
            assert_holds_exactly(&map, keys, values, key_count);
    }
    map_deinit(&map);
}

/* Small maps make removals wrap around the end of the table; large ones make it grow. */
TEST(agrees_with_a_plain_array)
{
    for (uint64_t seed = 1; seed <= 40; seed++)
        compare_with_array(seed << 32, seed % 2 ? 2 + seed : MAX_KEYS);
}

TEST(stays_small_while_keys_come_and_go)
{
    struct map map = {0};
    for (uint64_t key = 0; key < 100000; key++) {
        map_put(&map, key, &map);
        if (key >= 4)
            assert_non_null(map_remove(&map, key - 4));
    }
    assert_in_range(map.capacity, 5, 16);
    map_deinit(&map);
}

TEST(is_usable_again_after_freeing_its_values)
{
    struct map map = {0};
    for (int round = 0; round < 2; round++) {
        for (uint64_t key = 0; key < 100; key++)
            assert_null(map_put(&map, key, NEW(int)));
        map_deinit_values(&map);
        assert_int_equal(map.count, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_zeroes_is_empty),
        cmocka_unit_test(agrees_with_a_plain_array),
        cmocka_unit_test(stays_small_while_keys_come_and_go),
        cmocka_unit_test(is_usable_again_after_freeing_its_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
