#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>

#include "collector/perf/records.h"
#include "collector/perf/stragglers.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "tests/unit/unit.h"

struct latecomer {
    pthread_barrier_t meeting;
    pid_t tid;
    unsigned additions;
};

static void *linger(void *context)
{
    struct latecomer *late = context;
    late->tid = gettid();
    pthread_barrier_wait(&late->meeting);
    pthread_barrier_wait(&late->meeting);
    return NULL;
}

static bool count_addition(void *context, pid_t tid, UNUSED struct error *error)
{
    struct latecomer *late = context;
    if (tid != late->tid)
        return true;
    late->additions++;
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    AUTO_CLOSE int event_fd = open("/dev/null", O_RDONLY);
    assert_in_range(event_fd, 0, limit.rlim_cur / 4 * 3 - 1);
    return true;
}

/* How often a thread is added that starts after the others have been. */
static unsigned additions_of_latecomer(bool is_birth_reported)
{
    struct latecomer late = {0};
    struct thread_adder adder = {count_addition, .context = &late};
    struct stragglers stragglers = {0};
    assert_true(stragglers_add_process(&stragglers, getpid(), &adder, &(struct error){0}));

    pthread_t thread;
    pthread_barrier_init(&late.meeting, NULL, 2);
    assert_int_equal(pthread_create(&thread, NULL, linger, &late), 0);
    pthread_barrier_wait(&late.meeting);
    struct {
        struct perf_event_header header;
        struct task_record task;
    } birth = {{PERF_RECORD_FORK, .size = sizeof(birth)},
               {.tid = late.tid, .parent_tid = gettid()}};
    if (is_birth_reported)
        stragglers_note_record(&stragglers, &birth.header, monotonic_ns() + NS_PER_MS);

    struct tracker *tracker = tracker_create(&(struct tracker_options){0});
    for (int i = 0; i < 3; i++)
        stragglers_check(&stragglers, &adder, tracker);
    assert_int_equal(stragglers.watched.count, 0);
    tracker_destroy(tracker);
    pthread_barrier_wait(&late.meeting);
    pthread_join(thread, NULL);
    return late.additions;
}

TEST(only_a_thread_whose_birth_went_unreported_is_added)
{
    assert_int_equal(additions_of_latecomer(false), 1);
    assert_int_equal(additions_of_latecomer(true), 0);
}

TEST(the_last_quarter_of_the_descriptors_is_left_alone)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, limit.rlim_max}), 0);
    int fds[48];
    size_t count = 0;
    do
        fds[count] = open("/dev/null", O_RDONLY);
    while (fds[count++] < 47 && count < COUNT_OF(fds));
    unsigned additions_without_room = additions_of_latecomer(false);
    closep(&fds[--count]);
    unsigned additions_with_room = additions_of_latecomer(false);
    while (count)
        closep(&fds[--count]);
    setrlimit(RLIMIT_NOFILE, &limit);
    assert_int_equal(additions_without_room, 0);
    assert_int_equal(additions_with_room, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_thread_whose_birth_went_unreported_is_added),
        cmocka_unit_test(the_last_quarter_of_the_descriptors_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
