#include <fcntl.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "native/rooted_file.h"
#include "tests/unit/native_fixture.h"
#include "tests/unit/unit.h"

#define BUILD_ID "0x1234567890abcdef"
#define BUILD_ID_PATH "root/usr/lib/debug/.build-id/12/34567890abcdef.debug"

/* Leaves full.so, its library.debug, and a root that holds it stripped as /app/library.so. */
static void build(const char *build_id)
{
    fixture_run("rm -rf root; mkdir -p root/app/.debug root/usr/lib/debug/app $(dirname %s);"
                "cc -g -O2 -shared -fPIC -Wl,--build-id=%s $FIXTURES/library.c -o full.so;"
                "objcopy --only-keep-debug --compress-debug-sections full.so library.debug;"
                "objcopy --strip-all --add-gnu-debuglink=library.debug full.so root/app/library.so",
                BUILD_ID_PATH, build_id);
}

static bool finds_debug_file(void)
{
    AUTO_CLOSE int root_fd = open("root", O_PATH | O_CLOEXEC);
    CLEANUP(fixture_close)
    struct fixture library = fixture_open_in_root(
        "root/app/library.so", &(struct debug_search){"/app/library.so", root_fd});
    const char *names = fixture_names_at(&library, fixture_symbol("full.so", "in_innermost"));
    bool found = !text_equals(names, "outer");
    if (found)
        assert_string_equal(names, "innermost < middle < outer");
    return found;
}

TEST(every_place_is_searched)
{
    static const char *const places[] = {BUILD_ID_PATH, "root/app/library.debug",
                                         "root/app/.debug/library.debug",
                                         "root/usr/lib/debug/app/library.debug"};
    build(BUILD_ID);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        assert_false(finds_debug_file());
        fixture_run("cp library.debug %s", places[i]);
        assert_true(finds_debug_file());
        fixture_run("rm %s", places[i]);
    }
}

TEST(another_build_is_refused)
{
    build("0x1234567890abcdee");
    fixture_run("mv library.debug other.debug");
    build(BUILD_ID);
    fixture_run("cp other.debug root/app/library.debug; cp other.debug " BUILD_ID_PATH);
    assert_false(finds_debug_file());
}

TEST(without_a_build_id_the_checksum_decides)
{
    build("none");
    fixture_run("cp library.debug root/app");
    assert_true(finds_debug_file());
    fixture_run("echo >>root/app/library.debug");
    assert_false(finds_debug_file());
}

TEST(links_are_followed_inside_the_root)
{
    build(BUILD_ID);
    fixture_run("ln -s $PWD/library.debug " BUILD_ID_PATH ";"
                "ln -s ../../library.debug root/app/library.debug");
    assert_false(finds_debug_file());
    fixture_run("cp library.debug root");
    assert_true(finds_debug_file());
}

TEST(mini_debug_info_names_local_functions)
{
    build(BUILD_ID);
    fixture_run("objcopy --strip-all --keep-symbol=hidden library.debug mini; xz -f mini;"
                "objcopy --strip-all --add-section .gnu_debugdata=mini.xz full.so mini.so");
    CLEANUP(fixture_close) struct fixture library = fixture_open("mini.so");
    assert_string_equal(fixture_names_at(&library, fixture_symbol("full.so", "hidden")), "hidden");
    assert_string_equal(fixture_names_at(&library, fixture_symbol("full.so", "outer")), "outer");
}

TEST(both_ways_to_open_stay_inside_and_take_only_files)
{
    static const struct {
        const char *path;
        bool opens;
    } cases[] = {
        {"/a/file", true},       {"a/./b/../file", true},
        {"/../../a/file", true}, {"/absolute", true},
        {"/a/b/up", true},       {"/folder/../file", true},
        {"/../outside", false},  {"/escape", false},
        {"/loop", false},        {"/fifo", false},
        {"/a", false},           {"/a/file/", false},
        {"/missing", false},     {"", false},
    };
    fixture_run("mkdir -p jail/a/b; echo out >outside; cd jail; echo in >a/file; mkfifo fifo;"
                "ln -s /a/file absolute; ln -s ../../../../a/file a/b/up; ln -s a/b folder;"
                "ln -s ../outside escape; ln -s loop loop");
    AUTO_CLOSE int root_fd = open("jail", O_PATH | O_CLOEXEC);
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        const char *path = cases[i / 2].path;
        AUTO_CLOSE int fd =
            i % 2 ? rooted_file_open(root_fd, path) : rooted_file_open_by_walking(root_fd, path);
        char text[8] = "";
        if ((fd >= 0) != cases[i / 2].opens)
            fail_msg("way %zu gave %d for \"%s\"", i % 2, fd, path);
        if (fd >= 0) {
            assert_int_equal(read(fd, text, sizeof(text) - 1), 3);
            assert_string_equal(text, "in\n");
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_place_is_searched),
        cmocka_unit_test(another_build_is_refused),
        cmocka_unit_test(without_a_build_id_the_checksum_decides),
        cmocka_unit_test(links_are_followed_inside_the_root),
        cmocka_unit_test(mini_debug_info_names_local_functions),
        cmocka_unit_test(both_ways_to_open_stay_inside_and_take_only_files),
    };
    return cmocka_run_group_tests(tests, fixture_folder_create, fixture_folder_remove);
}
