/* A result at a limit opens. One past it is refused, before it has cost much. */
#include "result/chunk.h"
#include "result/finalize.h"
#include "result/later_names.h"
#include "tests/unit/native_fixture.h"
#include "tests/unit/result_builder.h"
#include "tests/unit/unit.h"

#define TEXT CLEANUP(buffer_deinit) struct buffer
#define FORGERY CLEANUP(forgery_deinit) struct forgery
#define SEGMENT "r/part-a/00000000.seg"

static struct error error;

/* A segment of chunks that no writer would make. */
struct forgery {
    struct chunk_codec *codec;
    struct buffer bytes;
    uint32_t crc;
};

static void forgery_deinit(struct forgery *forgery)
{
    chunk_codec_destroy(forgery->codec);
    buffer_deinit(&forgery->bytes);
}

static void add_chunk(struct forgery *forgery, const char *tag, const void *payload, size_t size)
{
    uint32_t flags = strcmp(tag, "STRS") == 0 ? CHUNK_STREAMED : 0;
    chunk_encode(forgery->codec, tag, flags, &(struct buffer){(uint8_t *)payload, size, size},
                 &forgery->crc, &forgery->bytes);
}

static struct forgery start(void)
{
    struct forgery forgery = {.codec = chunk_codec_create()};
    add_chunk(&forgery, TAG_HEAD, "\0\0", 3);
    return forgery;
}

static bool opens(struct forgery *forgery)
{
    add_chunk(forgery, TAG_DONE, "", 1);
    fixture_run("mkdir -p r/part-a && echo " FORMAT_PREFIX "1 > r/" FORMAT_FILE);
    fixture_write(SEGMENT, forgery->bytes.data, forgery->bytes.size);
    CLEANUP(result_closep) struct result *result = result_open("r", &error);
    if (!result)
        assert_contains(error.message, SEGMENT);
    return result;
}

/* Its values in column 0 are zeroes: equal threads, or stacks that each call the one before. */
static bool opens_with_rows(const char *tag, size_t total)
{
    FORGERY forgery = start();
    for (size_t count; (count = MIN(total, (size_t)MAX_ROWS_PER_CHUNK)); total -= count) {
        TEXT payload = {0};
        buffer_append_varint(&payload, count);
        buffer_append_varint(&payload, 0);
        buffer_append_varint(&payload, count);
        memset(buffer_extend(&payload, count), 0, count);
        add_chunk(&forgery, tag, payload.data, payload.size);
    }
    return opens(&forgery);
}

TEST(stack_depth)
{
    assert_true(opens_with_rows("STKS", MAX_STORED_DEPTH));
    assert_false(opens_with_rows("STKS", MAX_STORED_DEPTH + 1));
    assert_contains(error.message, "a stack has more than 262144 frames");
}

TEST(threads)
{
    assert_true(opens_with_rows("THRS", MAX_THREADS_PER_SEGMENT));
    assert_false(opens_with_rows("THRS", MAX_THREADS_PER_SEGMENT + 1));
    assert_contains(error.message, "more than 4194304 threads");
}

static bool opens_with_names(size_t length, size_t count)
{
    FORGERY forgery = start();
    TEXT payload = {0};
    while (count--) {
        memset(buffer_extend(&payload, length), 'a', length);
        buffer_append_byte(&payload, '\0');
    }
    add_chunk(&forgery, "STRS", payload.data, payload.size);
    return opens(&forgery);
}

TEST(name_length)
{
    assert_true(opens_with_names(MAX_STRING_SIZE, 20)); /* more than the stream's window */
    assert_false(opens_with_names(MAX_STRING_SIZE + 1, 1));
    assert_contains(error.message, "a string has more than 65535 bytes");
}

/* The checksum is wrong, so the message shows that the header alone was enough. */
static bool opens_with_sizes(uint32_t stored_size, uint32_t raw_size)
{
    FORGERY forgery = start();
    struct chunk_header header = {{'S', 'T', 'R', 'S'}, 0, stored_size, raw_size, 0};
    buffer_append(&forgery.bytes, &header, sizeof(header));
    memset(buffer_extend(&forgery.bytes, stored_size), 0, stored_size);
    return opens(&forgery);
}

TEST(decompressed_size)
{
    uint32_t most = MAX_CHUNK_EXPANSION * (100 + sizeof(struct chunk_header));
    assert_false(opens_with_sizes(100, most));
    assert_contains(error.message, "wrong checksum");
    assert_false(opens_with_sizes(100, most + 1));
    assert_contains(error.message, "the limits are 32 times and 32 MB");
    assert_false(opens_with_sizes(2 << 20, MAX_CHUNK_SIZE + 1));
    assert_contains(error.message, "the limits are 32 times and 32 MB");
}

TEST(rows_that_take_no_bytes)
{
    FORGERY forgery = start();
    add_chunk(&forgery, "SPNS", "\x80\x80\x04", 3);
    assert_false(opens(&forgery));
    assert_contains(error.message, "bad row count");
}

/* Each of `stack_count` roots gets `depth` calls of one address, and then names for that. */
static bool opens_with_inlined_frames(size_t stack_count, size_t depth)
{
    BUILDER builder = builder_start("named");
    uint32_t text = result_writer_string(builder.writer, "app");
    struct frame_row frame = {.module = result_writer_add(builder.writer, TABLE_MODULES,
                                                          &(struct module_row){text, text, text})};
    AUTO_FREE uint32_t *frames = alloc_zeroed(1 + depth, sizeof(*frames));
    for (size_t i = 1; i <= depth; i++)
        frames[i] = result_writer_add(builder.writer, TABLE_FRAMES, &frame);
    for (size_t i = 0; i < stack_count; i++) {
        frames[0] = FRAME(&builder, .name = "root", .line = i);
        builder_sample(&builder, 1, frames, 1 + depth);
    }
    builder_finish(&builder, 1);
    static struct native_location locations[MAX_INLINED_DEPTH];
    for (size_t i = 0; i < COUNT_OF(locations); i++)
        locations[i] = (struct native_location){{"f", "f()", .file = ""}, .file = ""};
    later_names_set(builder.result, frame.module, 0, locations, COUNT_OF(locations));
    assert_true(result_save_names(builder.result, &error));
    CLEANUP(result_closep) struct result *result = result_open(builder.dir, &error);
    return result;
}

TEST(what_later_names_add)
{
    assert_true(opens_with_inlined_frames(2, 2));
    assert_false(opens_with_inlined_frames(1, MAX_STORED_DEPTH / MAX_INLINED_DEPTH));
    assert_contains(error.message, "named/names: a stack has more than 262144 frames");
    assert_false(opens_with_inlined_frames(1000, 100));
    assert_contains(error.message, "named/names: its inlined frames make more than");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stack_depth),
        cmocka_unit_test(threads),
        cmocka_unit_test(name_length),
        cmocka_unit_test(decompressed_size),
        cmocka_unit_test(rows_that_take_no_bytes),
        cmocka_unit_test(what_later_names_add),
    };
    return cmocka_run_group_tests(tests, fixture_folder_create, fixture_folder_remove);
}
