/* A perf map or a jitdump. Read in pieces, as it grows, it must give what it gives as a whole. */
#include "collector/jit/jit_formats.h"
#include "common/cleanup.h"
#include "common/text.h"
#include "tests/fuzz/fuzz.h"

static void parse_in_pieces(struct cursor file, size_t piece_size, bool is_dump,
                            struct jit_map *map)
{
    CLEANUP(jitdump_deinit) struct jitdump dump = {0};
    for (size_t done = 0, end = 0; end < file.size;) {
        end = MIN(end + piece_size, file.size);
        /* A copy, so that a read beyond the piece is noticed. */
        AUTO_FREE uint8_t *copy = alloc_copy(file.data + done, end - done);
        struct cursor piece = cursor_over(copy, end - done);
        done += is_dump ? jitdump_parse(&dump, piece, map) : perf_map_parse(piece, map);
        FUZZ_CHECK(done <= end);
    }
}

static void describe(struct jit_map *map, struct buffer *out)
{
    jit_map_find(map, 0, UINT64_MAX);
    uint64_t end = 0;
    size_t bytes = 0;
    range_tree_for_each(range, &map->code) {
        FUZZ_CHECK(range->start >= end && range->end > range->start);
        FUZZ_CHECK(jit_map_find(map, range->end - 1, 0) == range);
        end = range->end;
        struct jit_code *code = range->value;
        bytes += code->bytes;
        const struct code_name *name = jit_code_name(code);
        buffer_printf(out, "%lx-%lx %s %s %s %s %u %u\n", range->start, end, name->module,
                      name->name, name->full_name, name->file, jit_code_line(code, 0),
                      jit_code_line(code, (end - range->start) / 2));
    }
    FUZZ_CHECK(bytes == map->bytes);
}

static char *read_file(struct cursor file, size_t piece_size, bool is_dump)
{
    struct name_pool names;
    struct jit_map map;
    struct buffer description = {0};
    name_pool_init(&names);
    jit_map_init(&map, &names);
    map.read_ns = UINT32_MAX;
    parse_in_pieces(file, piece_size, is_dump, &map);
    describe(&map, &description);
    jit_map_deinit(&map);
    name_pool_deinit(&names);
    return buffer_take_text(&description);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor file = cursor_over(data, size);
    for (int is_dump = 0; is_dump <= 1; is_dump++) {
        AUTO_FREE char *whole = read_file(file, size, is_dump);
        AUTO_FREE char *pieces = read_file(file, 1 + size / 7, is_dump);
        FUZZ_CHECK(text_equals(whole, pieces));
    }
    return 0;
}
