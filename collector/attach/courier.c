#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "collector/attach/errand.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"

#define LIFETIME_NS (60 * NS_PER_S)

enum {
    PAUSE_MS = 1,
    LONG_PAUSE_MS = 20,
};

bool errand_pause(const struct errand *errand)
{
    const struct courier_plan *plan = errand->plan;
    bool is_slow = monotonic_ns() > errand->deadline_ns - LIFETIME_NS + NS_PER_S;
    struct pollfd ended = {plan->pidfd, POLLIN, 0};
    return poll(&ended, 1, is_slow ? LONG_PAUSE_MS : PAUSE_MS) <= 0 &&
           (plan->pidfd >= 0 || kill(plan->pid, 0) == 0) && monotonic_ns() < errand->deadline_ns;
}

void errand_descriptor_path(int fd, char path[DESCRIPTOR_PATH_SIZE])
{
    char *end = stpcpy(path, "/proc/self/fd/") + 1;
    for (int rest = fd; rest >= 10; rest /= 10)
        end++;
    *end = '\0';
    do
        *--end = (char)('0' + fd % 10);
    while ((fd /= 10) > 0);
}

static void close_from_to(int first, int last)
{
#ifdef SYS_close_range
    if (first > last || syscall(SYS_close_range, first, last, 0) == 0)
        return;
#endif
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    for (int fd = first; fd <= last && (rlim_t)fd < limit.rlim_cur; fd++)
        close(fd);
}

/* We must not keep the collector's locks, events or output open after it has gone. */
static void close_other_descriptors(const struct errand *errand)
{
    const struct courier_plan *plan = errand->plan;
    const int kept[] = {plan->pidfd, plan->root_fd, plan->tmp_fd, plan->cwd_fd, errand->report_fd};
    for (int first = 0, next; first < INT32_MAX; first = next + (next < INT32_MAX)) {
        next = INT32_MAX;
        for (size_t i = 0; i < COUNT_OF(kept); i++)
            if (kept[i] >= first)
                next = MIN(next, kept[i]);
        close_from_to(first, next - 1);
    }
}

/* The real ids stay, so that the JVM's user can neither trace nor stop us. */
static bool become_user(struct errand *errand)
{
    const struct courier_plan *plan = errand->plan;
    /* Without the right to set them our own groups stay, which decide no more than a copy. */
    syscall(SYS_setgroups, plan->groups.count, plan->groups.items);
    return (syscall(SYS_setresgid, -1, plan->gid, -1) == 0 &&
            syscall(SYS_setresuid, -1, plan->uid, -1) == 0) ||
           errand_fail(errand, COURIER_WRONG_USER);
}

static bool is_called_off(const struct errand *errand)
{
    struct pollfd reader_gone = {errand->report_fd, 0, 0};
    return poll(&reader_gone, 1, 0) > 0;
}

/* The protocol's version, the command, and always three arguments; "true" is for a whole path. */
static bool send_request(const struct errand *errand, int fd)
{
    char request[sizeof(errand->library_path) + COURIER_NAME_SIZE + 16], *end = request;
    const char *words[] = {"1", "load", errand->library_path, "true", errand->plan->options};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        end = stpcpy(end, words[i]) + 1;
    return send(fd, request, end - request, MSG_NOSIGNAL) == end - request;
}

/* False if the JVM may still be going to act on the request. */
static bool read_answer(struct errand *errand, int fd)
{
    char *answer = errand->report.answer;
    for (size_t size = 0; size < sizeof(errand->report.answer) - 1;) {
        uint64_t now_ns = monotonic_ns();
        struct pollfd readable = {fd, POLLIN, 0};
        if (now_ns >= errand->deadline_ns ||
            poll(&readable, 1, (int)((errand->deadline_ns - now_ns) / NS_PER_MS)) == 0)
            return false;
        ssize_t got = read(fd, answer + size, sizeof(errand->report.answer) - 1 - size);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
            break;
        size += MAX(got, 0);
    }
    errand->report.outcome = answer[0] ? COURIER_ANSWERED : COURIER_NO_ANSWER;
    return true;
}

static void run_errand(struct errand *errand)
{
    if (!become_user(errand))
        return;
    AUTO_CLOSE int fd = errand_place_library(errand) ? errand_connect(errand) : -1;
    bool is_pending =
        fd >= 0 && !is_called_off(errand) && send_request(errand, fd) && !read_answer(errand, fd);
    /* If the name were free, another user could put a library there for the JVM to load. */
    if (!is_pending)
        errand_remove_library(errand);
}

static _Noreturn void be_courier(const struct courier_plan *plan, int report_fd)
{
    struct errand errand = {.plan = plan,
                            .report_fd = report_fd,
                            .report = {.outcome = COURIER_NO_ANSWER},
                            .deadline_ns = monotonic_ns() + LIFETIME_NS,
                            .copy_fd = -1};
    prctl(PR_SET_NAME, "prof attach");
    umask(S_IRWXG | S_IRWXO);
    close_other_descriptors(&errand);
    run_errand(&errand);
    file_write_all(report_fd, &errand.report, sizeof(errand.report));
    _exit(0);
}

int courier_start(const struct courier_plan *plan, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        error_system(error, "create a pipe");
        return -1;
    }
    AUTO_CLOSE int reading = ends[0];
    AUTO_CLOSE int writing = ends[1];
    pid_t child = fork();
    if (child == 0) {
        /* Out of reach of Ctrl-C, and nobody's child to wait for. */
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        setsid();
        if (fork() == 0)
            be_courier(plan, writing);
        _exit(0);
    }
    if (child < 0) {
        error_system(error, "start a process to attach with");
        return -1;
    }
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return take_fd(&reading);
}
