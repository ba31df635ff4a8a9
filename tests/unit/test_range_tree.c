#include "collector/code/range_tree.h"

#include "tests/unit/unit.h"

enum {
    CHANGES = 4000,
    ADDRESSES = 2000,
    LONGEST = 40,
};

/* A value counts its holders. */
static void release(void *value)
{
    --*(int *)value;
}

static void assert_same(const struct range *found, const struct range *expected)
{
    assert_int_equal(!found, !expected);
    if (expected)
        assert_memory_equal(found, expected, sizeof(*expected));
}

static void assert_same_ranges(const struct range_tree *tree, const struct range_list *list)
{
    assert_int_equal(tree->count, list->ranges.count);
    size_t index = 0;
    range_tree_for_each(range, tree) {
        assert_true(index < list->ranges.count);
        assert_same(range, &list->ranges.items[index++]);
    }
    assert_int_equal(index, list->ranges.count);
}

TEST(a_tree_holds_what_a_list_would)
{
    uint64_t seed = 0;
    int holders[CHANGES] = {0};
    struct range_tree tree = {0};
    struct range_list list = {0};
    for (size_t i = 0; i < CHANGES; i++) {
        uint64_t start = random_below(&seed, ADDRESSES);
        const struct range *found = range_tree_find(&tree, start);
        assert_same(found, range_list_find(&list, start));
        if (found && random_below(&seed, 2)) {
            release(range_tree_take(&tree, found));
            range_list_remove(&list, start, start + 1, release);
        } else {
            struct range range = {start, start + 1 + random_below(&seed, LONGEST), &holders[i]};
            size_t old_count = list.ranges.count;
            holders[i] = 2;
            range_list_replace(&list, range, release);
            assert_int_equal(range_tree_replace(&tree, range, release),
                             list.ranges.count <= old_count);
        }
        assert_same_ranges(&tree, &list);
    }
    range_tree_deinit(&tree, release);
    range_list_deinit(&list, release);
    for (size_t i = 0; i < CHANGES; i++)
        assert_int_equal(holders[i], 0);
}

TEST(the_ends_of_the_address_space_are_in_reach)
{
    int holders = 2;
    struct range_tree tree = {0};
    const struct range lowest = {0, 1, &holders}, highest = {UINT64_MAX - 1, UINT64_MAX, &holders};
    assert_false(range_tree_replace(&tree, highest, release));
    assert_false(range_tree_replace(&tree, lowest, release));
    assert_same(range_tree_find(&tree, 0), &lowest);
    assert_same(range_tree_search(&tree, 1), &highest);
    assert_null(range_tree_search(&tree, UINT64_MAX));
    range_tree_deinit(&tree, release);
    assert_int_equal(holders, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tree_holds_what_a_list_would),
        cmocka_unit_test(the_ends_of_the_address_space_are_in_reach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
