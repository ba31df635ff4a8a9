/* Names our own descriptors, with closes reported as the tracepoint would report them. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include "collector/io/open_files.h"
#include "collector/io/system_calls.h"
#include "common/clock.h"

static struct open_files files;
static int fd;
static uint64_t unreported_close_ns;

static void take_closes(UNUSED void *context)
{
    if (unreported_close_ns)
        open_files_on_close(&files, getpid(), fd, unreported_close_ns);
    unreported_close_ns = 0;
}

static uint64_t moment(void)
{
    sleep_ns(NS_PER_US);
    return monotonic_ns();
}

static void reopen_as(const char *path)
{
    unreported_close_ns = moment();
    close(fd);
    assert_int_equal(open(path, O_RDONLY), fd);
}

static const char *name_at(uint64_t time_ns)
{
    return open_files_name(&files, &(struct subject){getpid(), .tid = getpid()}, fd, time_ns).text;
}

TEST(a_name_holds_until_its_close)
{
    assert_string_equal(name_at(moment()), "/dev/null");
    uint64_t before_ns = moment();
    reopen_as("/dev/zero");
    take_closes(NULL);
    assert_string_equal(name_at(before_ns), "/dev/null");
    assert_string_equal(name_at(moment()), "/dev/zero");
}

TEST(a_close_that_is_not_yet_reported_gives_no_wrong_name)
{
    uint64_t before_ns = moment();
    reopen_as("/dev/zero");
    uint64_t after_ns = moment();
    assert_string_equal(name_at(before_ns), CLOSED_FILE_NAME);
    assert_string_equal(name_at(after_ns), "/dev/zero");
    assert_string_equal(name_at(before_ns), CLOSED_FILE_NAME);
}

TEST(an_exec_ends_every_name)
{
    assert_string_equal(name_at(moment()), "/dev/null");
    reopen_as("/dev/zero");
    open_files_on_close(&files, getpid(), ALL_DESCRIPTORS, unreported_close_ns);
    unreported_close_ns = 0;
    assert_string_equal(name_at(moment()), "/dev/zero");
}

TEST(lost_closes_leave_their_time_without_names)
{
    assert_string_equal(name_at(moment()), "/dev/null");
    uint64_t from_ns = moment(), within_ns = moment();
    reopen_as("/dev/zero");
    unreported_close_ns = 0;
    open_files_on_lost_closes(&files, from_ns, moment());
    assert_string_equal(name_at(within_ns), CLOSED_FILE_NAME);
    assert_string_equal(name_at(moment()), "/dev/zero");
}

static size_t heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

TEST(a_sweep_forgets_old_closes_but_no_recent_one)
{
    size_t size = heap_in_use();
    uint64_t old_ns = moment();
    for (int closed = fd + 1; closed < 100000; closed++)
        open_files_on_close(&files, getpid(), closed, old_ns);
    uint64_t before_ns = moment();
    reopen_as("/dev/zero");
    take_closes(NULL);
    open_files_sweep(&files, before_ns);
    assert_true(heap_in_use() < size + 100000);
    assert_string_equal(name_at(before_ns), CLOSED_FILE_NAME);
}

static int begin(UNUSED void **state)
{
    files = (struct open_files){.take_closes = take_closes};
    fd = open("/dev/null", O_RDONLY);
    return fd < 0;
}

static int end(UNUSED void **state)
{
    open_files_deinit(&files);
    return close(fd);
}

#define WITH_FILE(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FILE(a_name_holds_until_its_close),
        WITH_FILE(a_close_that_is_not_yet_reported_gives_no_wrong_name),
        WITH_FILE(an_exec_ends_every_name),
        WITH_FILE(lost_closes_leave_their_time_without_names),
        WITH_FILE(a_sweep_forgets_old_closes_but_no_recent_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
