/* Native code is named only when it is stored, which may be long after its process has gone. */
#include "tests/unit/unit.h"

#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/record/code_keeper.h"
#include "result/directory.h"
#include "result/reader.h"

static void remove_result(char *dir)
{
    result_directory_remove(dir);
    free(dir);
}

/* A frame in this very program. */
static struct frame own_frame(struct binary_store *store, void (*function)(char *))
{
    AUTO_FREE char *path = realpath("/proc/self/exe", NULL);
    struct stat status;
    Dl_info ignored;
    struct link_map *program = NULL;
    assert_true(path && stat(path, &status) == 0);
    assert_true(dladdr1(function, &ignored, (void **)&program, RTLD_DL_LINKMAP));
    struct mapping_event mapping = {.device = status.st_dev, .inode = status.st_ino, .path = path};
    struct binary *binary = binary_store_get(store, getpid(), &mapping);
    CLEANUP(target_memory_deinit) struct target_memory memory;
    target_memory_init(&memory, getpid());
    binary_load(binary, &mapping, &memory);
    assert_non_null(binary->image);
    return (struct frame){
        .kind = FRAME_NATIVE, .binary = binary, .address = (uintptr_t)function - program->l_addr};
}

TEST(a_binary_stays_until_the_copies_from_it_have_their_names)
{
    char path[] = "/tmp/prof-test-XXXXXX";
    struct error error;
    char *dir = result_directory_create(&(struct result_name){.pattern = mkdtemp(path)}, &error);
    assert_non_null(dir);
    struct result_writer *writer = result_writer_create(dir, 0, &error);
    struct frame_namer *namer = frame_namer_create();
    struct code_keeper *keeper = code_keeper_create();
    frame_namer_begin_segment(namer, writer);
    code_keeper_begin_segment(keeper, writer);
    struct binary_store store;
    binary_store_init(&store, 16, binary_names_destroy);

    struct frame frame = own_frame(&store, remove_result);
    for (uint32_t sample = 0, flags = 0; sample < 3; sample++) {
        frame_namer_add_stack(namer, &frame, (struct stack_news){.count = 1}, &flags);
        code_keeper_note_sample(keeper, &frame, 1, 0);
    }
    frame.binary->references--;
    binary_store_sweep(&store);
    assert_int_equal(store.binaries.count, 1);
    code_keeper_store_hottest(keeper);
    binary_store_sweep(&store);
    assert_int_equal(store.binaries.count, 0);

    code_keeper_store_hot(keeper);
    assert_true(result_writer_close(writer, 1, &error));
    struct result *result = result_open(dir, &error);
    assert_non_null(result);
    bool has_callee = false;
    for (uint32_t id = 1; id < result_row_count(result, TABLE_CODE_CALLS); id++) {
        uint32_t name = RESULT_ROW(result, TABLE_CODE_CALLS, code_call_row, id)->name;
        has_callee |= strcmp(result_string(result, name), "result_directory_remove") == 0;
    }
    assert_true(has_callee);

    result_close(result);
    code_keeper_destroy(keeper);
    frame_namer_destroy(namer);
    result_writer_destroy(writer);
    binary_store_deinit(&store);
    remove_result(dir);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_binary_stays_until_the_copies_from_it_have_their_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
