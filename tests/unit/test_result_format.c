#include "common/clock.h"
#include "result/directory.h"
#include "result/layout.h"
#include "result/reader.h"
#include "result/vocabulary.h"
#include "result/writer.h"
#include "tests/unit/native_fixture.h"
#include "tests/unit/unit.h"

#define ANCHOR_NS (1700000000 * NS_PER_S)

static struct error error;

static char *new_result(void)
{
    char *dir = result_directory_create(&(struct result_name){.pattern = "r@@@"}, &error);
    assert_non_null(dir);
    return dir;
}

static uint32_t add_function(struct result_writer *writer, size_t number)
{
    AUTO_FREE char *name = string_format("f%zu", number);
    uint32_t id = result_writer_string(writer, name);
    return result_writer_add(writer, TABLE_FUNCTIONS,
                             &(struct function_row){.name = id, .full_name = id});
}

/* Writes seeded samples, and appends a line for each to `expected`. */
static void add_samples(struct result_writer *writer, uint64_t *seed, size_t count,
                        uint64_t time_us, uint64_t shift_us, struct buffer *expected)
{
    uint32_t process = result_writer_add(writer, TABLE_PROCESSES, &(struct process_row){.pid = 7});
    for (size_t i = 0; i < count; i++) {
        uint32_t tid = 1 + random_below(seed, 3);
        struct sample_row sample = {.time_us = time_us + random_below(seed, 1000),
                                    .weight = random_word(seed) >> random_below(seed, 64),
                                    .flags = random_below(seed, 1 << SAMPLE_FLAG_COUNT)};
        sample.thread = result_writer_add(writer, TABLE_THREADS,
                                          &(struct thread_row){.process = process, .tid = tid});
        buffer_printf(expected, "%lu %lu %u %u", sample.time_us + shift_us, sample.weight,
                      sample.flags, tid);
        size_t functions[6], depth = 1 + random_below(seed, COUNT_OF(functions));
        for (size_t level = 0; level < depth; level++) {
            functions[level] = random_below(seed, 5);
            struct frame_row frame = {.function = add_function(writer, functions[level]),
                                      .line = functions[level] * 10};
            sample.stack = result_writer_add(
                writer, TABLE_STACKS,
                &(struct stack_row){sample.stack, result_writer_add(writer, TABLE_FRAMES, &frame)});
        }
        while (depth--)
            buffer_printf(expected, " f%zu:%zu", functions[depth], functions[depth] * 10);
        buffer_append_byte(expected, '\n');
        result_writer_add(writer, TABLE_SAMPLES, &sample);
    }
}

struct listing {
    struct result *result;
    struct buffer text;
};

static void listing_deinit(struct listing *listing)
{
    result_closep(&listing->result);
    buffer_deinit(&listing->text);
}

static void list_samples(void *context, const struct sample_row *samples, size_t count)
{
    struct listing *listing = context;
    const struct result *result = listing->result;
    for (const struct sample_row *sample = samples; sample < samples + count; sample++) {
        buffer_printf(&listing->text, "%lu %lu %u %u", sample->time_us, sample->weight,
                      sample->flags, result_thread(result, sample->thread)->tid);
        for (uint32_t id = sample->stack; id; id = result_stack(result, id)->caller) {
            const struct frame_row *frame = result_frame(result, result_stack(result, id)->frame);
            buffer_printf(&listing->text, " %s:%u",
                          result_string(result, result_function(result, frame->function)->name),
                          frame->line);
        }
        buffer_append_byte(&listing->text, '\n');
    }
}

static bool list(const char *dir, struct listing *listing)
{
    *listing = (struct listing){result_open(dir, &error), {0}};
    return listing->result && result_scan_samples(listing->result, list_samples, listing, &error);
}

#define LISTING CLEANUP(listing_deinit) struct listing
#define TEXT CLEANUP(buffer_deinit) struct buffer
#define WRITER CLEANUP(result_writer_destroyp) struct result_writer *

static char *segment_file(const char *dir, uint64_t number)
{
    CLEANUP(path_list_deinit) struct path_list parts;
    assert_true(path_list_init(&parts, dir, PART_PREFIX, "", &error));
    return segment_path(parts.paths.items[0], number);
}

static char *small_result(struct buffer *expected)
{
    char *dir = new_result();
    uint64_t seed = 3;
    WRITER writer = result_writer_create(dir, ANCHOR_NS, &error);
    add_samples(writer, &seed, 12, 0, 0, expected);
    assert_true(result_writer_flush(writer, 1000, &error));
    add_samples(writer, &seed, 12, 1000, 0, expected);
    assert_true(result_writer_close(writer, 2000, &error));
    return dir;
}

TEST(segments_and_parts_read_back_as_one)
{
    AUTO_FREE char *dir = new_result();
    TEXT expected = {0};
    uint64_t seed = 1;
    for (uint64_t part = 0; part < 2; part++) {
        WRITER writer = result_writer_create(dir, ANCHOR_NS + part * NS_PER_S, &error);
        result_writer_fact(writer, 0, FACT_HOST, part ? "second" : "first");
        for (uint64_t segment = 0; segment < 3; segment++) {
            /* More than fit in one chunk. */
            add_samples(writer, &seed, segment == 1 ? 70000 : 50, segment * 1000, part * US_PER_S,
                        &expected);
            result_writer_add(writer, TABLE_COUNTS,
                              &(struct count_row){
                                  .amount = 5, .key = result_writer_string(writer, COUNT_THREADS)});
            assert_true(result_writer_next_segment(writer, (segment + 1) * 1000, &error));
        }
        assert_true(result_writer_close(writer, 3000, &error));
    }
    LISTING listing;
    assert_true(list(dir, &listing));
    assert_true(strcmp(buffer_text(&listing.text), buffer_text(&expected)) == 0);
    assert_int_equal(result_row_count(listing.result, TABLE_FUNCTIONS), 1 + 5);
    assert_int_equal(result_row_count(listing.result, TABLE_PROCESSES), 1 + 2);
    assert_int_equal(result_count(listing.result, COUNT_THREADS), 30);
    assert_string_equal(result_fact(listing.result, 0, FACT_HOST), "first");
    assert_int_equal(listing.result->parts.items[1].end_us, US_PER_S + 3000);
}

TEST(spans_and_readings_keep_every_field)
{
    AUTO_FREE char *dir = new_result();
    WRITER writer = result_writer_create(dir, ANCHOR_NS, &error);
    uint32_t text = result_writer_string(writer, "sda\x01");
    uint32_t metric = result_writer_add(writer, TABLE_METRICS, &(struct metric_row){text, text});
    uint32_t thread = result_writer_add(writer, TABLE_THREADS, &(struct thread_row){.tid = 9});
    struct span_row span = {5, 6, SPAN_SAFEPOINT, text, 0, thread};
    struct reading_row reading = {7, UINT64_MAX, metric, text};
    result_writer_add(writer, TABLE_SPANS, &span);
    result_writer_add(writer, TABLE_READINGS, &reading);
    assert_true(result_writer_close(writer, 20, &error));

    LISTING listing;
    assert_true(list(dir, &listing));
    assert_memory_equal(result_span(listing.result, 1), &span, sizeof(span));
    assert_memory_equal(row_table_at(&listing.result->tables[TABLE_READINGS], 1), &reading,
                        sizeof(reading));
    assert_string_equal(result_string(listing.result, text), "sda\\u0001");
}

/* Puts a chunk of a later release in front of the one that closes the result. */
static bool opens_with_unknown_chunk(uint32_t flags)
{
    AUTO_FREE char *dir = new_result();
    result_writer_destroy(result_writer_create(dir, ANCHOR_NS, &error));
    AUTO_FREE char *path = segment_file(dir, 0);
    struct chunk_codec *codec = chunk_codec_create();
    CLEANUP(result_layout_deinit) struct result_layout layout;
    assert_true(result_layout_init(&layout, dir, codec, &error));
    const struct segment_layout *segment = layout.parts.items[0].segments.items;
    uint32_t crc = segment->chunks.items[segment->chunks.count - 1].header.crc;
    TEXT bytes = {0};
    TEXT payload = {0};
    fixture_read(path, &bytes);
    buffer_append_varint(&payload, 1);
    chunk_encode(codec, "NEW!", flags, &payload, &crc, &bytes);
    chunk_encode(codec, TAG_DONE, 0, &payload, &crc, &bytes);
    chunk_codec_destroy(codec);
    fixture_write(path, bytes.data, bytes.size);
    LISTING listing;
    return list(dir, &listing) && listing.result->parts.items[0].closed;
}

TEST(an_unknown_chunk_is_skipped_only_if_it_is_optional)
{
    assert_true(opens_with_unknown_chunk(CHUNK_OPTIONAL));
    assert_false(opens_with_unknown_chunk(0));
    assert_contains(error.message, "unknown kind of chunk");
}

TEST(a_later_format_and_a_missing_segment_are_refused_by_name)
{
    AUTO_FREE char *dir = new_result();
    WRITER writer = result_writer_create(dir, ANCHOR_NS, &error);
    assert_true(result_writer_next_segment(writer, 1, &error) &&
                result_writer_close(writer, 2, &error));
    AUTO_FREE char *first = segment_file(dir, 0);
    assert_int_equal(unlink(first), 0);
    assert_null(result_open(dir, &error));
    assert_contains(error.message, "the segment before it is missing");

    fixture_run("echo 'prof-result 2' > %s/format", dir);
    assert_null(result_open(dir, &error));
    assert_contains(error.message, "/format names format 2");
}

TEST(a_ring_buffer_and_its_snapshot_hold_just_the_window)
{
    AUTO_FREE char *dir = new_result();
    AUTO_FREE char *snapshot = new_result();
    WRITER writer = result_writer_create(dir, ANCHOR_NS, &error);
    result_writer_fact(writer, 0, FACT_RING_BUFFER, "3000");
    TEXT expected = {0};
    uint64_t seed = 5, largest = 0;
    for (uint64_t now_us = 0; now_us < 40000; now_us += 1000) {
        if (now_us == 37000)
            expected.size = 0;
        add_samples(writer, &seed, 20, now_us, 0, &expected);
        assert_true(result_writer_next_segment(writer, now_us + 1000, &error));
        result_writer_drop_before(writer, now_us + 1000 - MIN(now_us, 3000));
        if (now_us < 10000)
            largest = MAX(largest, result_writer_stored_bytes(writer));
    }
    assert_true(result_writer_stored_bytes(writer) < largest * 5 / 4);
    assert_true(result_writer_snapshot(writer, snapshot, &error));
    assert_true(result_writer_close(writer, 40000, &error));
    const char *const dirs[] = {dir, snapshot};
    for (size_t i = 0; i < COUNT_OF(dirs); i++) {
        LISTING listing;
        assert_true(list(dirs[i], &listing));
        assert_true(listing.result->parts.items[0].closed);
        assert_string_equal(buffer_text(&listing.text), buffer_text(&expected));
    }
}

TEST(removing_a_result_spares_what_the_user_put_in_it)
{
    TEXT expected = {0};
    AUTO_FREE char *dir = small_result(&expected);
    fixture_run("echo kept > %s/notes.txt", dir);
    result_directory_remove(dir);
    fixture_run("test \"$(ls %s)\" = notes.txt", dir);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(segments_and_parts_read_back_as_one),
        cmocka_unit_test(spans_and_readings_keep_every_field),
        cmocka_unit_test(an_unknown_chunk_is_skipped_only_if_it_is_optional),
        cmocka_unit_test(a_later_format_and_a_missing_segment_are_refused_by_name),
        cmocka_unit_test(a_ring_buffer_and_its_snapshot_hold_just_the_window),
        cmocka_unit_test(removing_a_result_spares_what_the_user_put_in_it),
    };
    return cmocka_run_group_tests(tests, fixture_folder_create, fixture_folder_remove);
}
