#include "common/intern.h"

#include <stdio.h>

#include "common/buffer.h"
#include "tests/unit/unit.h"

enum {
    DISTINCT = 5000
};

struct row {
    uint32_t key[3];
    uint32_t payload;
};

static void init_rows(struct row_table *table)
{
    row_table_init(table, sizeof(struct row), offsetof(struct row, payload));
}

TEST(id_zero_is_none)
{
    struct row_table rows;
    init_rows(&rows);
    assert_int_equal(row_table_intern(&rows, &(struct row){0}), 0);
    row_table_deinit(&rows);

    struct string_table strings;
    string_table_init(&strings);
    assert_int_equal(string_table_intern(&strings, NULL), 0);
    assert_int_equal(string_table_intern(&strings, ""), 0);
    assert_string_equal(string_table_at(&strings, 0), "");
    string_table_deinit(&strings);
}

TEST(rows_count_up_and_the_first_of_equals_is_kept)
{
    uint32_t ids[DISTINCT] = {0}, payloads[DISTINCT] = {0}, next_id = 1;
    uint64_t seed = 1;
    struct row_table table;
    init_rows(&table);
    for (uint32_t step = 0; step < 4 * DISTINCT; step++) {
        size_t value = random_below(&seed, DISTINCT);
        struct row row = {.payload = step};
        row.key[value % 3] = value + 1;
        if (!ids[value]) {
            ids[value] = next_id++;
            payloads[value] = step;
        }
        assert_int_equal(row_table_intern(&table, &row), ids[value]);
        row.payload = payloads[value];
        assert_memory_equal(row_table_at(&table, ids[value]), &row, sizeof(row));
    }
    assert_int_equal(table.count, next_id);
    row_table_deinit(&table);
}

/* The index keeps 31 bits of each hash, so this many rows have dozens of collisions. */
TEST(rows_with_one_hash_stay_apart)
{
    uint64_t seed = 2;
    struct row_table table;
    row_table_init(&table, sizeof(uint64_t[2]), sizeof(uint64_t[2]));
    for (uint64_t id = 1; id < 400000; id++)
        assert_int_equal(row_table_intern(&table, ((uint64_t[]){id, random_word(&seed)})), id);
    row_table_deinit(&table);
}

TEST(an_appended_row_is_not_found)
{
    struct row_table table;
    init_rows(&table);
    const struct row row = {.key = {7}};
    assert_int_equal(row_table_append(&table, &row), 1);
    assert_int_equal(row_table_intern(&table, &row), 2);
    assert_int_equal(row_table_intern(&table, &row), 2);
    row_table_deinit(&table);
}

TEST(unhashed_rows_are_found)
{
    struct row_table table;
    init_rows(&table);
    for (uint32_t id = 1; id <= DISTINCT; id++) {
        *(struct row *)row_table_add_unhashed(&table, 1) = (struct row){.key = {id}};
        if (id % 1000 == 1)
            assert_int_equal(row_table_intern(&table, &(struct row){.key = {id}}), id);
    }
    row_table_append(&table, &(struct row){.key = {0, 1}});
    for (uint32_t id = 1; id <= DISTINCT; id++)
        assert_int_equal(row_table_intern(&table, &(struct row){.key = {id}}), id);
    row_table_deinit(&table);
}

TEST(strings_are_copied_and_stay_in_place)
{
    static const char *places[DISTINCT];
    uint32_t ids[DISTINCT] = {0}, next_id = 1;
    uint64_t seed = 3;
    struct string_table table;
    string_table_init(&table);
    for (int step = 0; step < 4 * DISTINCT; step++) {
        size_t value = random_below(&seed, DISTINCT);
        char text[64];
        snprintf(text, sizeof(text), "%*zu", (int)(value % 40), value);
        uint32_t id = string_table_intern(&table, text);
        if (!ids[value]) {
            ids[value] = next_id++;
            places[value] = string_table_at(&table, id);
        }
        assert_int_equal(id, ids[value]);
        assert_ptr_equal(string_table_at(&table, id), places[value]);
        assert_ptr_not_equal(places[value], text);
        assert_string_equal(places[value], text);
    }
    string_table_deinit(&table);
}

TEST(batches_get_the_ids_that_one_at_a_time_would)
{
    static struct row rows[DISTINCT];
    static uint32_t row_ids[DISTINCT], string_ids[DISTINCT];
    struct buffer texts = {0};
    uint64_t seed = 4;
    for (size_t i = 0; i < DISTINCT; i++) {
        /* The first have their equals close by, within one batch. */
        uint32_t value = rows[i].key[0] = random_below(&seed, i / 2 + 2);
        buffer_printf(&texts, "%.0u%c", value, '\0');
    }
    struct row_table batched, single;
    init_rows(&batched);
    init_rows(&single);
    struct string_table strings;
    string_table_init(&strings);
    row_table_intern_all(&batched, rows, DISTINCT, row_ids);
    string_table_intern_all(&strings, (const char *)texts.data, DISTINCT, string_ids);
    for (size_t i = 0; i < DISTINCT; i++) {
        assert_int_equal(row_ids[i], row_table_intern(&single, &rows[i]));
        assert_int_equal(string_ids[i], row_ids[i]);
        assert_int_equal(strtoul(string_table_at(&strings, string_ids[i]), NULL, 10),
                         rows[i].key[0]);
    }
    string_table_deinit(&strings);
    row_table_deinit(&single);
    row_table_deinit(&batched);
    buffer_deinit(&texts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(id_zero_is_none),
        cmocka_unit_test(rows_count_up_and_the_first_of_equals_is_kept),
        cmocka_unit_test(rows_with_one_hash_stay_apart),
        cmocka_unit_test(an_appended_row_is_not_found),
        cmocka_unit_test(unhashed_rows_are_found),
        cmocka_unit_test(strings_are_copied_and_stay_in_place),
        cmocka_unit_test(batches_get_the_ids_that_one_at_a_time_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
