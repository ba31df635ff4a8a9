#include "collector/jit/jit_formats.h"

#include "common/cleanup.h"
#include "tests/unit/unit.h"

struct fixture {
    struct name_pool names;
    struct jit_map map;
    struct jitdump dump;
    struct buffer bytes;
};

static void fixture_deinit(struct fixture *fixture)
{
    buffer_deinit(&fixture->bytes);
    jitdump_deinit(&fixture->dump);
    jit_map_deinit(&fixture->map);
    name_pool_deinit(&fixture->names);
}

#define FIXTURE(name)                                                                              \
    CLEANUP(fixture_deinit) struct fixture name = {0};                                             \
    name_pool_init(&(name).names);                                                                 \
    jit_map_init(&(name).map, &(name).names);                                                      \
    (name).map.read_ns = 1000

static struct jit_code *code_at(struct fixture *fixture, uint64_t address, uint64_t time_ns)
{
    const struct range *range = jit_map_find(&fixture->map, address, time_ns);
    return range ? range->value : NULL;
}

static const char *name_at(struct fixture *fixture, uint64_t address, uint64_t time_ns)
{
    struct jit_code *code = code_at(fixture, address, time_ns);
    return code ? jit_code_name(code)->name : "none";
}

TEST(names_are_made_readable)
{
    static const struct {
        const char *spelling, *module, *name, *file;
        uint32_t line;
    } cases[] = {
        {"py::A.f:/a b/c:d.py", "[Python code]", "A.f", "/a b/c:d.py", 0},
        {"JS:*get size /a b/c.js:12:3", "[JavaScript code]", "get size", "/a b/c.js", 12},
        {"JS:~ file:///m.mjs:1:2", "[JavaScript code]", "(anonymous)", "/m.mjs", 1},
        {"LazyCompile:^f old.js:7", "[JavaScript code]", "f", "old.js", 7},
        {"Eval:~ node:module:1:1", "[JavaScript code]", "(script)", "node:module", 1},
        {"instance class [Lib]A.B[] [App] C.D`1[E]::.ctor(int32)[Tier]", "[.NET code]",
         "C.D`1[E]..ctor", "", 0},
        {"JS::Call(int)", "[JIT code]", "JS::Call(int)", "", 0},
        {"py::", "[Python code]", "py::", "", 0},
    };
    FIXTURE(fixture);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint32_t line;
        const struct code_name *name =
            jit_name_get(&fixture.names, cases[i].spelling, "", "", &line);
        assert_string_equal(name->module, cases[i].module);
        assert_string_equal(name->name, cases[i].name);
        assert_string_equal(name->file, cases[i].file);
        assert_int_equal(line, cases[i].line);
    }
}

#define WHOLE_LINES                                                                                \
    "1000 10 old\n0x2000 0x10 two words\r\nnonsense\n3000 0 empty\n"                               \
    "fffffffffffffff8 10 wraps\n1008 10 new\n"

TEST(a_perf_map_is_read_up_to_its_last_whole_line)
{
    static const char text[] = WHOLE_LINES "4000 10 unfini";
    FIXTURE(fixture);
    assert_int_equal(perf_map_parse(cursor_over(text, strlen(text)), &fixture.map),
                     strlen(WHOLE_LINES));
    assert_string_equal(name_at(&fixture, 0x200f, 0), "two words");
    assert_string_equal(name_at(&fixture, 0x1008, 0), "new");
    assert_int_equal(fixture.map.code.count, 2);
    assert_int_equal(code_at(&fixture, 0x1008, 0)->sure_from_ns, fixture.map.read_ns);
    assert_int_equal(code_at(&fixture, 0x2000, 0)->sure_from_ns, 0);
}

#define put_words(out, ...)                                                                        \
    buffer_append(out, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))
#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))

static void put_load(struct buffer *out, uint64_t time_ns, uint64_t address, const char *name)
{
    put_words(out, PAIR(0, 56 + strlen(name) + 1 + 16), time_ns, 0, address, address, 16, 0);
    buffer_append(out, name, strlen(name) + 1);
    put_words(out, 0, 0);
}

static void put_dump(struct buffer *out)
{
    put_words(out, PAIR(0x4a695444, 1), PAIR(40, 62), 0, 0, 0);
    put_words(out, PAIR(2, 32 + 2 * 20), 100, 0x1000, 2);
    put_words(out, 0x1000, 7);
    buffer_append(out, "a.x", 4);
    put_words(out, 0x1008, 9);
    buffer_append(out, "a.x", 4);
    put_load(out, 100, 0x1000, "first");
    put_words(out, PAIR(99, 16), 150);
    put_words(out, PAIR(1, 64), 200, 0, 0x2000, 0x1000, 0x2000, 16, 0);
    put_load(out, 300, 0x1000, "second");
}

TEST(a_jitdump_gives_times_moves_and_lines_however_it_is_cut)
{
    for (size_t piece = 1; piece < 400; piece += 13) {
        FIXTURE(fixture);
        put_dump(&fixture.bytes);
        size_t done = 0;
        for (size_t end = 0; end < fixture.bytes.size;) {
            end = MIN(end + piece, fixture.bytes.size);
            done += jitdump_parse(&fixture.dump, cursor_over(fixture.bytes.data + done, end - done),
                                  &fixture.map);
        }
        assert_int_equal(done, fixture.bytes.size);
        assert_string_equal(name_at(&fixture, 0x1000, 99), "none");
        assert_string_equal(name_at(&fixture, 0x1000, 199), "first");
        assert_string_equal(name_at(&fixture, 0x1000, 299), "none");
        assert_string_equal(name_at(&fixture, 0x1000, 300), "second");
        struct jit_code *moved = code_at(&fixture, 0x2000, 300);
        assert_string_equal(jit_code_name(moved)->file, "a.x");
        assert_int_equal(jit_code_line(moved, 7), 7);
        assert_int_equal(jit_code_line(moved, 8), 9);
        assert_int_equal(jit_code_line(code_at(&fixture, 0x1000, 300), 8), 0);
    }
}

TEST(damaged_input_leaves_a_sound_map)
{
    uint64_t seed = 0;
    for (int round = 0; round < 3000; round++) {
        FIXTURE(fixture);
        put_dump(&fixture.bytes);
        buffer_append_text(&fixture.bytes, "\n" WHOLE_LINES "5000 8 JS:*f /a.js:1:2\n"
                                           "6000 8 void [A] B::C(int)[D]\n");
        for (int i = 0; i < 4; i++)
            fixture.bytes.data[random_below(&seed, fixture.bytes.size)] = random_word(&seed);
        struct cursor bytes = cursor_over(fixture.bytes.data, fixture.bytes.size);
        assert_true(jitdump_parse(&fixture.dump, bytes, &fixture.map) <= bytes.size);
        assert_true(perf_map_parse(bytes, &fixture.map) <= bytes.size);
        ijit_parse(bytes, 1, &fixture.map);
        jit_map_find(&fixture.map, 0, UINT64_MAX);
        uint64_t end = 0;
        range_tree_for_each(range, &fixture.map.code) {
            assert_true(range->start >= end && range->end > range->start);
            assert_non_null(jit_code_name(range->value));
            end = range->end;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_made_readable),
        cmocka_unit_test(a_perf_map_is_read_up_to_its_last_whole_line),
        cmocka_unit_test(a_jitdump_gives_times_moves_and_lines_however_it_is_cut),
        cmocka_unit_test(damaged_input_leaves_a_sound_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
