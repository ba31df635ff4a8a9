/* What is concluded about a thread, from made-up answers of /proc and of a JVM. */
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/waits/reason.h"
#include "collector/waits/waiter.h"

static void answer(int fd, const char *text)
{
    assert_int_equal(pwrite(fd, text, strlen(text), 0), strlen(text));
}

static bool is_found_running(struct waiter *waiter, const char *schedstat)
{
    answer(waiter->probe.times_fd, schedstat);
    return waiter_look(waiter, &(struct watched_thread){0});
}

TEST(a_thread_that_never_switches_is_found_running_once)
{
    struct wait_commons commons = {.has_switches = true};
    struct waiter *waiter = waiter_create(&commons, &(struct subject){0}, 1);
    waiter->probe.times_fd = memfd_create("schedstat", 0);
    waiter->probe.call_fd = memfd_create("syscall", 0);
    answer(waiter->probe.call_fd, "running");
    assert_false(is_found_running(waiter, "100 0 7"));
    assert_false(is_found_running(waiter, "100 0 7")); /* in the queue */
    assert_false(is_found_running(waiter, "200 0 8")); /* a switch will tell */
    assert_true(is_found_running(waiter, "300 0 8"));
    assert_false(is_found_running(waiter, "400 0 8"));
    waiter_destroy(waiter);
}

static enum wait_kind kind_of_park(uint64_t timeout_address)
{
    static struct process process;
    struct code_name park = {KIND_JAVA, .name = "jdk.internal.misc.Unsafe.park"};
    struct frame_list stack = {{&(struct frame){.name = &park}, .count = 1}};
    struct blocked_call call = {SYS_futex, {[3] = timeout_address}, .sp = 0x1000};
    struct wait_evidence evidence = {&process, &(struct thread){0}, &stack, &call,
                                     .blocker = &(struct blocker){.java_sp = 0x2000}};
    return wait_reason_of(&evidence).kind;
}

TEST(a_park_for_no_object_is_a_sleep_only_if_it_is_timed)
{
    assert_int_equal(kind_of_park(0x1800), WAIT_SLEEP);
    assert_int_equal(kind_of_park(0), WAIT_OTHER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_that_never_switches_is_found_running_once),
        cmocka_unit_test(a_park_for_no_object_is_a_sleep_only_if_it_is_timed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
