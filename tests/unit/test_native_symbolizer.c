#include <inttypes.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "native/source_path.h"
#include "tests/unit/native_fixture.h"
#include "tests/unit/unit.h"

#define SHARED "-O2 -shared -fPIC"
#define OPEN(name, path) CLEANUP(fixture_close) struct fixture name = fixture_open(path)

enum {
    VADDR_LIMIT = 0x4000 /* beyond all the code of a fixture */
};

static uint32_t marked_line(const char *mark)
{
    fixture_run("grep -n 'line: %s ' $FIXTURES/library.c >line", mark);
    AUTO_FREE char *line = file_read_text("line");
    return strtoul(line, NULL, 10);
}

static void expect_inlined_calls(const char *path)
{
    static const char *const names[] = {"innermost", "middle", "outer"};
    AUTO_FREE char *source = string_format("%s/library.c", fixture_source_folder());
    OPEN(library, path);
    const struct native_location *locations;
    uint64_t vaddr = fixture_symbol(path, "in_innermost");
    assert_int_equal(symbolizer_resolve(library.symbolizer, vaddr, &locations), COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_string_equal(locations[i].function.name, names[i]);
        assert_string_equal(locations[i].function.file, source);
        assert_string_equal(locations[i].file, source);
        assert_int_equal(locations[i].line, marked_line(names[i]));
    }
    assert_int_equal(locations[0].function.start_vaddr, 0);
    assert_int_equal(locations[2].function.start_vaddr, fixture_symbol(path, "outer"));
    assert_string_equal(fixture_names_at(&library, fixture_symbol(path, "__fetch")), "fetch");
}

static void build_by_relative_path(const char *compiler, const char *output)
{
    fixture_run("out=$PWD; cd -P $FIXTURES/..; %s " SHARED
                " ../unit/./fixtures/library.c -o $out/%s",
                compiler, output);
}

TEST(inlined_calls_have_their_lines)
{
    static const char *const compilers[] = {"cc -gdwarf-4", "cc -gdwarf-5 -gz", "cc -g -flto"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        build_by_relative_path(compilers[i], "lines.so");
        fixture_run("objcopy --remove-section=.debug_aranges lines.so");
        expect_inlined_calls("lines.so");
    }
}

TEST(clang_numbers_files_from_zero)
{
    fixture_require("clang");
    build_by_relative_path("clang -gdwarf-5", "clang.so");
    expect_inlined_calls("clang.so");
}

TEST(dwz_moves_names_to_a_supplement)
{
    fixture_require("dwz");
    build_by_relative_path("cc -g", "one.so");
    fixture_run("cp one.so two.so; dwz -m $PWD/common.debug one.so two.so");
    expect_inlined_calls("one.so");

    fixture_run("rm common.debug; mkfifo common.debug");
    OPEN(library, "one.so");
    assert_string_equal(fixture_names_at(&library, fixture_symbol("one.so", "in_innermost")),
                        "outer");
}

/* Every function in the image, as `|name|full name|file name|inlined or real|`. */
static char *list_functions(const char *path)
{
    OPEN(fixture, path);
    struct buffer list = {0};
    for (uint64_t vaddr = 0; vaddr < VADDR_LIMIT; vaddr++) {
        const struct native_location *locations;
        for (size_t i = symbolizer_resolve(fixture.symbolizer, vaddr, &locations); i-- > 0;) {
            const struct native_function *function = &locations[i].function;
            AUTO_FREE char *row = string_format("|%s|%s|%s|%s|\n", function->name,
                                                function->full_name, path_base_name(function->file),
                                                function->start_vaddr ? "real" : "inlined");
            if (!strstr(buffer_text(&list), row))
                buffer_append_text(&list, row);
        }
    }
    return buffer_take_text(&list);
}

TEST(a_function_is_the_same_inlined_or_not)
{
    static const char *const functions[][2] = {
        {"geometry::Circle::area", "(int) const"},
        {"geometry::twice<long>", "(long)"},
        {"geometry::(anonymous namespace)::local", "(geometry::Circle const&, char const*)"},
        {"geometry::overloaded", "(int)"},
        {"geometry::overloaded", "(long int)"},
    };
    fixture_run("g++ -g " SHARED " $FIXTURES/shapes.cc -o shapes.so");
    AUTO_FREE char *list = list_functions("shapes.so");
    for (size_t i = 0; i < 2 * COUNT_OF(functions); i++) {
        const char *const *function = functions[i / 2];
        AUTO_FREE char *row = string_format("|%s|%s%s|shapes.cc|%s|", function[0], function[0],
                                            function[1], i % 2 ? "real" : "inlined");
        assert_contains(list, row);
    }
    assert_contains(list, "|measure|measure|shapes.cc|real|");
    assert_contains(list, "|measure|measure [clone .cold]|shapes.cc|real|");
    assert_contains(list, "|measure::{lambda at line 32}::operator()|");
    assert_contains(list, "|measure::{lambda at line 33}::operator()|");
}

TEST(symbols_fill_in_for_minimal_debug_information)
{
    fixture_run("g++ -g1 " SHARED " $FIXTURES/shapes.cc -o minimal.so");
    AUTO_FREE char *list = list_functions("minimal.so");
    assert_contains(list, "|geometry::overloaded|geometry::overloaded(long)|shapes.cc|real|");
}

TEST(plt_entries_are_named_for_their_targets)
{
    static const char *const flags[] = {"-Wl,-z,lazy", "-fcf-protection -Wl,-z,ibtplt,-z,now"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        fixture_run("cc -s " SHARED " %s $FIXTURES/library.c -o plt.so;"
                    "objdump -d plt.so | grep '<rand_r@plt>:' >entry",
                    flags[i]);
        AUTO_FREE char *entry = file_read_text("entry");
        OPEN(library, "plt.so");
        assert_string_equal(fixture_names_at(&library, strtoull(entry, NULL, 16) + 4),
                            "rand_r@plt");
    }
}

TEST(a_label_covers_only_its_own_code)
{
    fixture_run("cc -shared $FIXTURES/labels.s -o labels.so; strip labels.so -o stripped.so");
    uint64_t start = fixture_symbol("labels.so", "label_with_fde");
    AUTO_FREE char *unnamed = string_format("func@0x%" PRIx64, start + 16);
    const struct {
        uint64_t offset;
        const char *whole, *stripped;
    } cases[] = {
        {15, "label_with_fde", "label_with_fde"},
        {16, "local_with_fde", unnamed},
        {31, "local_with_fde", unnamed},
        {32, "label_without_fde", "label_without_fde"},
        {47, "label_without_fde", ""},
        {48, "local_without_fde", ""},
        {64, "", ""},
    };
    OPEN(whole, "labels.so");
    OPEN(stripped, "stripped.so");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(fixture_names_at(&whole, start + cases[i].offset), cases[i].whole);
        assert_string_equal(fixture_names_at(&stripped, start + cases[i].offset),
                            cases[i].stripped);
    }
    const struct native_location *location;
    assert_int_equal(symbolizer_resolve(stripped.symbolizer, start + 20, &location), 1);
    assert_false(location->function.has_symbol);
    assert_int_equal(location->function.start_vaddr, start + 16);
}

TEST(a_discarded_function_captures_nothing)
{
    /* Its range starts at 0, and is long enough to reach over all the code that was kept. */
    fixture_run("{ echo 'volatile int v; int main(void) { return v; } void discarded(void) {';"
                "  seq 2000 | sed 's/.*/v += &;/'; echo '}'; } >gc.c;"
                "cc -g -pie -fPIE -ffunction-sections -Wl,--gc-sections gc.c -o gc");
    OPEN(program, "gc");
    for (uint64_t vaddr = 0; vaddr < VADDR_LIMIT; vaddr++) {
        const struct native_location *location;
        if (symbolizer_resolve(program.symbolizer, vaddr, &location)) {
            assert_string_not_equal(location->function.name, "discarded");
            assert_in_range(location->line, 0, 1);
        }
    }
    assert_string_equal(fixture_names_at(&program, fixture_symbol("gc", "main")), "main");
}

/* Each unit is far longer than what is read of it at first, and has its last function on line 201.
 */
static void build_two_units(const char *flags)
{
    fixture_run("for unit in a b; do seq 200 | sed \"s/.*/int ${unit}&(int x) { return x * &; }/\" "
                ">$unit.c; done;"
                "echo 'int last_a(int x) { return x + 1; }' >>a.c;"
                "echo 'int last_b(int x) { return x - 1; }' >>b.c;"
                "cc -g %s " SHARED " a.c b.c -o units.so",
                flags);
}

static uint32_t line_of(struct fixture *library, const char *function)
{
    const struct native_location *location;
    uint64_t vaddr = fixture_symbol("units.so", function);
    assert_int_equal(symbolizer_resolve(library->symbolizer, vaddr, &location), 1);
    assert_string_equal(location->function.name, function);
    assert_true(!location->line || text_ends_with(location->function.file, ".c"));
    return location->line;
}

TEST(every_unit_has_its_lines)
{
    /* The last gives the unit's own attributes over 1,000 bytes. */
    static const char *const flags[] = {
        "-gdwarf-4", "-gdwarf-5 -gdwarf64", "-flto",
        "-fno-merge-debug-strings -ffile-prefix-map=$PWD=/$(seq -s/ 300)"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        build_two_units(flags[i]);
        OPEN(library, "units.so");
        assert_int_equal(line_of(&library, "last_b"), 201);
        assert_int_equal(line_of(&library, "last_a"), 201);
    }
}

TEST(a_unit_is_not_read_from_a_file_that_has_changed)
{
    build_two_units("");
    OPEN(library, "units.so");
    assert_int_equal(line_of(&library, "a100"), 100);
    fixture_run("echo more >>units.so");
    assert_int_equal(line_of(&library, "last_a"), 201);
    assert_int_equal(line_of(&library, "last_b"), 0);
}

TEST(one_source_file_has_one_path)
{
    static const char *const cases[][3] = {
        {"/build/obj", "../src/./a.c", "/build/src/a.c"},
        {"/build", "/usr/lib/../include//b.h", "/usr/include/b.h"},
        {"/", "../../a.c", "/a.c"},
        {"./io", "./io/read.c", "io/read.c"},
        {"./io", "../../x/read.c", "../x/read.c"},
        {NULL, "a.c", "a.c"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *path = source_path_join(cases[i][0], cases[i][1]);
        assert_string_equal(path, cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inlined_calls_have_their_lines),
        cmocka_unit_test(clang_numbers_files_from_zero),
        cmocka_unit_test(dwz_moves_names_to_a_supplement),
        cmocka_unit_test(a_function_is_the_same_inlined_or_not),
        cmocka_unit_test(symbols_fill_in_for_minimal_debug_information),
        cmocka_unit_test(plt_entries_are_named_for_their_targets),
        cmocka_unit_test(a_label_covers_only_its_own_code),
        cmocka_unit_test(a_discarded_function_captures_nothing),
        cmocka_unit_test(every_unit_has_its_lines),
        cmocka_unit_test(a_unit_is_not_read_from_a_file_that_has_changed),
        cmocka_unit_test(one_source_file_has_one_path),
    };
    return cmocka_run_group_tests(tests, fixture_folder_create, fixture_folder_remove);
}
