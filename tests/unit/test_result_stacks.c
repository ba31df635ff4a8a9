/* The stacks of large segments, which a thread decodes and which are merged only if that pays. */
#include "common/hash.h"
#include "result/directory.h"
#include "result/reader.h"
#include "result/writer.h"
#include "tests/unit/native_fixture.h"
#include "tests/unit/unit.h"

enum {
    FRAMES = 500,
    LARGE = 100000,
    FLUSH_EVERY = 30000,
};

static struct error error;

/* A sample's weight is a hash of its frames' lines, so the sample tells what its stack must be. */
static uint64_t extend_hash(uint64_t callers, uint32_t line)
{
    return hash_word(callers ^ line);
}

/* Each segment has a start of the same run of stacks, and gives their frames other ids. */
static void write_segment(struct result_writer *writer, size_t count, uint32_t first_line)
{
    uint32_t frames[FRAMES];
    for (uint32_t i = 0; i < FRAMES; i++) {
        uint32_t line = (first_line + i) % FRAMES;
        frames[line] =
            result_writer_add(writer, TABLE_FRAMES, &(struct frame_row){.line = line + 1});
    }
    AUTO_FREE struct sample_row *samples = alloc_zeroed(count + 1, sizeof(*samples));
    uint64_t seed = 1;
    for (size_t i = 1; i <= count; i++) {
        const struct sample_row *caller = &samples[i - 1 - random_below(&seed, i / 2 + 1) % i];
        uint32_t line = random_below(&seed, FRAMES);
        samples[i].weight = extend_hash(caller->weight, line + 1);
        samples[i].stack = result_writer_add(writer, TABLE_STACKS,
                                             &(struct stack_row){caller->stack, frames[line]});
        result_writer_add(writer, TABLE_SAMPLES, &samples[i]);
        if (i % FLUSH_EVERY == 0)
            assert_true(result_writer_flush(writer, 0, &error));
    }
}

struct check {
    uint64_t *hash_of_stack;
    size_t sample_count;
};

static void check_samples(void *context, const struct sample_row *samples, size_t count)
{
    struct check *check = context;
    for (size_t i = 0; i < count; i++)
        assert_int_equal(check->hash_of_stack[samples[i].stack], samples[i].weight);
    check->sample_count += count;
}

/* Returns how many stacks the opened result has. */
static size_t assert_stacks_read_back(const size_t *sizes, size_t segment_count)
{
    AUTO_FREE char *dir = result_directory_create(&(struct result_name){.pattern = "r@@@"}, &error);
    CLEANUP(result_writer_destroyp)
    struct result_writer *writer = result_writer_create(dir, 0, &error);
    size_t written = 0;
    for (size_t i = 0; i < segment_count; i++) {
        assert_true(i == 0 || result_writer_next_segment(writer, 0, &error));
        write_segment(writer, sizes[i], 7 * i);
        written += sizes[i];
    }
    assert_true(result_writer_close(writer, 0, &error));

    CLEANUP(result_closep) struct result *result = result_open(dir, &error);
    assert_non_null(result);
    size_t count = result_row_count(result, TABLE_STACKS);
    AUTO_FREE uint64_t *hashes = alloc_zeroed(count, sizeof(uint64_t));
    for (uint32_t id = 1; id < count; id++) {
        const struct stack_row *stack = result_stack(result, id);
        assert_true(stack->caller < id);
        hashes[id] = extend_hash(hashes[stack->caller], result_frame(result, stack->frame)->line);
    }
    struct check check = {.hash_of_stack = hashes};
    assert_true(result_scan_samples(result, check_samples, &check, &error));
    assert_int_equal(check.sample_count, written);
    return count - 1;
}

#define READ_BACK(...)                                                                             \
    assert_stacks_read_back((size_t[]){__VA_ARGS__}, COUNT_OF(((size_t[]){__VA_ARGS__})))

TEST(small_segments_share_all_their_equal_stacks)
{
    assert_int_equal(READ_BACK(3000, 100, 2000), READ_BACK(3000));
}

TEST(large_segments_leave_at_most_thrice_the_stacks)
{
    size_t distinct = READ_BACK(LARGE);
    assert_in_range(READ_BACK(LARGE, LARGE / 10), distinct, 3 * distinct);
    assert_in_range(READ_BACK(LARGE / 2, LARGE, LARGE, LARGE, LARGE / 3), distinct, 3 * distinct);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_segments_share_all_their_equal_stacks),
        cmocka_unit_test(large_segments_leave_at_most_thrice_the_stacks),
    };
    return cmocka_run_group_tests(tests, fixture_folder_create, fixture_folder_remove);
}
