/* Whatever rows the writer gets, the reader gives back, however they were coded. */
#include "result/directory.h"
#include "result/reader.h"
#include "result/schema.h"
#include "result/writer.h"
#include "tests/unit/native_fixture.h"
#include "tests/unit/unit.h"

static struct error error;

/* With one segment, the reader's ids are the writer's. */
struct written {
    char *dir;
    struct result_writer *writer;
    struct buffer rows[TABLE_COUNT];
    size_t counts[TABLE_COUNT];
};

static struct written start(void)
{
    struct written written = {
        .dir = result_directory_create(&(struct result_name){.pattern = "r@@@"}, &error)};
    written.writer = result_writer_create(written.dir, 0, &error);
    assert_non_null(written.writer);
    return written;
}

static void add(struct written *written, enum table_id table, const void *row)
{
    uint32_t id = result_writer_add(written->writer, table, row);
    if (table < FIRST_EVENT_TABLE && id <= written->counts[table])
        return;
    written->counts[table]++;
    buffer_append(&written->rows[table], row, table_schemas[table].row_size);
}

static void gather(void *context, const struct sample_row *samples, size_t count)
{
    buffer_append(context, samples, count * sizeof(*samples));
}

static void assert_reads_back(struct written *written)
{
    assert_true(result_writer_close(written->writer, 0, &error));
    CLEANUP(result_closep) struct result *result = result_open(written->dir, &error);
    CLEANUP(buffer_deinit) struct buffer samples = {0};
    if (!result || !result_scan_samples(result, gather, &samples, &error)) {
        fail_msg("%s", error.message);
        return;
    }
    for (enum table_id table = TABLE_STRINGS + 1; table < TABLE_COUNT; table++) {
        struct buffer *rows = &written->rows[table];
        bool is_samples = table == TABLE_SAMPLES;
        assert_int_equal(is_samples ? samples.size / sizeof(struct sample_row)
                                    : result_row_count(result, table) - 1,
                         written->counts[table]);
        if (rows->size)
            assert_memory_equal(is_samples ? samples.data : row_table_at(&result->tables[table], 1),
                                rows->data, rows->size);
        buffer_deinit(rows);
    }
    result_writer_destroy(written->writer);
    free(written->dir);
}

/* Often at the ends of the range, where differences wrap around. */
static uint64_t any_number(uint64_t *seed)
{
    uint64_t edges[] = {0, UINT64_MAX - 1, INT64_MAX};
    return random_below(seed, 2) ? edges[random_below(seed, 3)] + random_below(seed, 3)
                                 : random_word(seed) >> random_below(seed, 64);
}

static void add_any_row(struct written *written, enum table_id table, uint64_t *seed)
{
    const struct table_schema *schema = &table_schemas[table];
    uint64_t row[sizeof(struct sample_row) / sizeof(uint64_t)] = {0};
    for (size_t id = 0; id < schema->column_count; id++) {
        struct column column = schema->columns[id];
        uint64_t value = any_number(seed);
        if (column.type == COLUMN_ENUM)
            value %= column.argument;
        else if (column.type == COLUMN_REFERENCE)
            value %= written->counts[column.argument] + 1;
        else if (column.type == COLUMN_EARLIER)
            value %= written->counts[table] + 1;
        copy_field((uint8_t *)row + column.offset, &value, column.size);
    }
    /* The reader would take those for one that differ only in their start address. */
    if (table == TABLE_FUNCTIONS)
        ((struct function_row *)row)->variant = written->counts[table] + 1;
    add(written, table, row);
}

TEST(any_rows_read_back)
{
    for (uint64_t round = 1; round <= 30; round++) {
        uint64_t seed = round;
        struct written written = start();
        for (size_t flush = 0; flush < 6; flush++) {
            AUTO_FREE char *text = string_format("text %zu", flush);
            written.counts[TABLE_STRINGS] = result_writer_string(written.writer, text);
            for (enum table_id table = TABLE_STRINGS + 1; table < TABLE_COUNT; table++)
                for (size_t n = random_below(&seed, 1 << random_below(&seed, 11)); n > 0; n--)
                    add_any_row(&written, table, &seed);
            assert_true(result_writer_flush(written.writer, 0, &error));
        }
        assert_reads_back(&written);
    }
}

TEST(what_compresses_to_almost_nothing_is_not_taken_for_a_bomb)
{
    struct written written = start();
    static char text[MAX_STRING_SIZE + 1];
    add(&written, TABLE_FRAMES, &(struct frame_row){.line = 1});
    for (size_t flush = 0; flush < 3; flush++) {
        memset(text, 'a' + (int)flush, MAX_STRING_SIZE);
        add(&written, TABLE_METRICS,
            &(struct metric_row){.name = result_writer_string(written.writer, text)});
        for (size_t i = 0; i < MAX_ROWS_PER_CHUNK; i++) {
            add(&written, TABLE_STACKS, &(struct stack_row){written.counts[TABLE_STACKS], 1});
            add(&written, TABLE_SAMPLES, &(struct sample_row){0});
        }
        assert_true(result_writer_flush(written.writer, 0, &error));
    }
    assert_reads_back(&written);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_rows_read_back),
        cmocka_unit_test(what_compresses_to_almost_nothing_is_not_taken_for_a_bomb),
    };
    return cmocka_run_group_tests(tests, fixture_folder_create, fixture_folder_remove);
}
