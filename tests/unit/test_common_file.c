#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "tests/unit/unit.h"

static int file_holding(const void *bytes, size_t size)
{
    int fd = memfd_create("test", MFD_CLOEXEC);
    assert_true(file_write_all(fd, bytes, size));
    return fd;
}

TEST(reads_up_to_the_limit_and_no_further)
{
    static uint8_t bytes[100000];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = random_word(&seed);
    AUTO_CLOSE int fd = file_holding(bytes, sizeof(bytes));
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);

    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct error error;
    assert_true(file_read(path, sizeof(bytes), &contents, &error));
    assert_int_equal(contents.size, sizeof(bytes));
    assert_memory_equal(contents.data, bytes, sizeof(bytes));

    assert_false(file_read(path, sizeof(bytes) - 1, &contents, &error));
    assert_contains(error.message, "larger than the limit");
    assert_false(file_read("/dev/zero", sizeof(bytes), &contents, &error));
}

TEST(an_error_names_the_file_and_the_cause)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct error error;
    assert_false(file_read("/proc/self/absent", 1, &contents, &error));
    assert_false(error_prefix(&error, "attach to %d", 7));
    assert_string_equal(error.message,
                        "attach to 7: open /proc/self/absent: No such file or directory");
    assert_int_equal(error.system_code, ENOENT);
    assert_false(error.is_usage);
}

TEST(text_loses_its_trailing_white_space)
{
    AUTO_CLOSE int fd = file_holding(" 2 \n\n", 5);
    AUTO_FREE char *text = file_read_text("/proc/self/fd/%d", fd);
    assert_string_equal(text, " 2");
    assert_null(file_read_text("/proc/self/absent"));
}

TEST(a_failed_write_sets_errno)
{
    AUTO_CLOSE int fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
    assert_false(file_write_all(fd, "x", 1));
    assert_int_equal(errno, ENOSPC);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_up_to_the_limit_and_no_further),
        cmocka_unit_test(an_error_names_the_file_and_the_cause),
        cmocka_unit_test(text_loses_its_trailing_white_space),
        cmocka_unit_test(a_failed_write_sets_errno),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
