/*
 * signal_habits HABIT: does something that a sampler could disturb, around work(). Prints "fine",
 * or fails with what it has noticed.
 */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/e2e/workloads/burn.h"
#include "tests/e2e/workloads/forbid_call.h"

#define CHECK(condition) ((condition) ? (void)0 : err(1, "line %d: %s", __LINE__, #condition))
#define SECONDS 0.2
#define PAGE 4096L

static char **arguments;
static volatile sig_atomic_t expected_signals, other_signals;

__attribute__((noinline)) void work(double seconds)
{
    BURN(seconds);
}

__attribute__((noinline)) void *twin(void *unused)
{
    BURN(SECONDS);
    return unused;
}

static pthread_t start_twin(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, twin, NULL) == 0);
    return thread;
}

static void count(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    (*(info->si_code == SI_TIMER ? &other_signals : &expected_signals))++;
}

static void count_signal(int number)
{
    struct sigaction action = {.sa_sigaction = count, .sa_flags = SA_SIGINFO}, previous;
    CHECK(sigaction(number, &action, &previous) == 0 && previous.sa_handler == SIG_DFL);
}

static void twins(void)
{
    pthread_t other = start_twin();
    work(SECONDS);
    pthread_join(other, NULL);
}

static void waits(void)
{
    struct timeval timeout = {.tv_usec = 100};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), epoll = epoll_create1(0);
    CHECK(bind(listener, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)) == 0);
    CHECK(listen(listener, 1) == 0);
    CHECK(setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0);
    sigset_t none;
    sigemptyset(&none);
    struct timespec moment = {.tv_nsec = 100000};
    pthread_t other = start_twin();
    for (int i = 0; i < 40; i++) {
        work(0.004);
        CHECK(accept(listener, NULL, NULL) < 0 && errno == EAGAIN);
        work(0.001);
        CHECK(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 100}) == 0);
        CHECK(nanosleep(&moment, NULL) == 0);
        CHECK(poll(NULL, 0, 1) == 0);
        work(0.001);
        CHECK(epoll_wait(epoll, &(struct epoll_event){0}, 1, 1) == 0);
        CHECK(sigtimedwait(&none, NULL, &moment) < 0 && errno == EAGAIN);
    }
    pthread_join(other, NULL);
}

static void own_sigprof(void)
{
    count_signal(SIGPROF);
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL) == 0);
    work(SECONDS);
    while (expected_signals < 5)
        work(0.01);
    CHECK(other_signals == 0);
}

static void own_sigurg(void)
{
    work(0.02);
    count_signal(SIGURG);
    work(2 * SECONDS);
    raise(SIGURG);
    CHECK(expected_signals == 1 && other_signals == 0);
}

static void blocks_all(void)
{
    sigset_t all, seen;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    twins();
    CHECK(sigprocmask(SIG_BLOCK, NULL, &seen) == 0 && sigismember(&seen, SIGURG));
    CHECK(sigpending(&seen) == 0 && sigisemptyset(&seen));
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0 && errno == EAGAIN);
    kill(getpid(), SIGURG);
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) == SIGURG);
}

static void resets_all(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    work(SECONDS);
    CHECK(signal(SIGURG, SIG_IGN) == SIG_DFL && signal(SIGURG, SIG_DFL) == SIG_IGN);
}

static void resets_past_libc(void)
{
    const unsigned long by_default[4] = {0};
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, by_default, NULL, sizeof(long));
    work(4 * SECONDS);
}

/* Again and again, beside a busy thread. Counts down in its second argument. */
static void execs(void)
{
    char left[24];
    long turns = arguments[2] ? strtol(arguments[2], NULL, 10) : 5;
    snprintf(left, sizeof(left), "%ld", turns - 1);
    start_twin();
    work(SECONDS / 4);
    if (turns > 0)
        CHECK(execl(arguments[0], arguments[0], arguments[1], left, NULL) == 0);
}

static void forks(void)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        work(2 * SECONDS);
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void sandboxes_itself(void)
{
    forbid_call(SYS_process_vm_readv, SECCOMP_RET_KILL_PROCESS);
    work(2 * SECONDS);
}

/* The stack ends at a page that cannot be read. */
static void switches_stacks(void)
{
    enum {
        SIZE = 32 << 10
    };
    char *stack = mmap(NULL, 2 * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(stack, SIZE, PROT_READ | PROT_WRITE) == 0);
    ucontext_t outside, inside;
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
    inside.uc_link = &outside;
    makecontext(&inside, twins, 0);
    CHECK(swapcontext(&outside, &inside) == 0);
}

static void count_down(void)
{
    for (int i = 0; i < 1000000; i++)
        burn_sink = burn_sink * 3 + 1;
}

/* No signal's frame fits on this coroutine's stack, which has an unreadable page below it. */
static void *run_on_tiny_stack(void *unused)
{
    char *guard = mmap(NULL, 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(guard + PAGE, PAGE, PROT_READ | PROT_WRITE) == 0);
    for (double end = thread_seconds() + SECONDS / 4; thread_seconds() < end;) {
        ucontext_t outside, inside;
        getcontext(&inside);
        inside.uc_stack = (stack_t){.ss_sp = guard + PAGE, .ss_size = 512};
        inside.uc_link = &outside;
        makecontext(&inside, count_down, 0);
        CHECK(swapcontext(&outside, &inside) == 0);
    }
    return unused;
}

static void tiny_stacks(void)
{
    static char own[64 << 10];
    stack_t seen;
    CHECK(sigaltstack(&(stack_t){.ss_sp = own, .ss_size = sizeof(own)}, &seen) == 0);
    CHECK(seen.ss_flags == SS_DISABLE && !seen.ss_sp);
    work(SECONDS);
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &seen) == 0 && seen.ss_sp == own);
    pthread_t other;
    CHECK(pthread_create(&other, NULL, run_on_tiny_stack, NULL) == 0);
    run_on_tiny_stack(NULL);
    pthread_join(other, NULL);
}

/* The old MINSIGSTKSZ, for a handler that never runs. Some kernels refuse it. */
static void tiny_signal_stack(void)
{
    char *guard = mmap(NULL, 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(guard + PAGE, PAGE, PROT_READ | PROT_WRITE) == 0);
    CHECK(sigaltstack(&(stack_t){.ss_sp = guard + PAGE, .ss_size = 2048}, NULL) == 0 ||
          errno == ENOMEM);
    work(2 * SECONDS);
}

static void *do_nothing(void *unused)
{
    return unused;
}

static int mapping_count(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;
    for (int next; (next = getc(maps)) != EOF;)
        count += next == '\n';
    fclose(maps);
    return count;
}

static void many_threads(void)
{
    int before = mapping_count();
    for (int i = 0; i < 100; i++) {
        pthread_t other;
        CHECK(pthread_create(&other, NULL, do_nothing, NULL) == 0 &&
              pthread_join(other, NULL) == 0);
    }
    CHECK(mapping_count() < before + 10);
    work(SECONDS);
}

static void count_plainly(int number)
{
    (void)number;
    other_signals++;
}

static void own_sigurg_the_old_way(void)
{
    CHECK(sysv_signal(SIGURG, count_plainly) == SIG_DFL);
    work(2 * SECONDS);
    CHECK(other_signals == 0);
}

static void reads_devices(void)
{
    static char block[256 << 10];
    int zero = open("/dev/zero", O_RDONLY);
    for (double end = thread_seconds() + SECONDS; thread_seconds() < end;) {
        for (int i = 0; i < 50; i++)
            CHECK(read(zero, block, sizeof(block)) == sizeof(block));
        CHECK(getrandom(block, sizeof(block), 0) == sizeof(block));
    }
    work(SECONDS);
}

/* So many that /proc/self/status tells of the sandbox only after several pages. */
static void sandboxes_with_many_groups(void)
{
    gid_t groups[1000];
    for (size_t i = 0; i < 1000; i++)
        groups[i] = 10000 + i;
    CHECK(setgroups(1000, groups) == 0);
    forbid_call(SYS_process_vm_readv, SECCOMP_RET_KILL_PROCESS);
    CHECK(execl(arguments[0], arguments[0], "forks", NULL) == 0);
}

static void looks_around(void)
{
    work(SECONDS);
    CHECK(open("/dev/null", O_RDONLY) == STDERR_FILENO + 1);
    CHECK(unshare(CLONE_THREAD) == 0); /* only if it has no other thread */
}

static void gets_signals(void)
{
    enum {
        SENT = 2000
    };
    count_signal(SIGRTMIN);
    if (fork() == 0) {
        for (int i = 0; i < SENT; usleep(50))
            i += sigqueue(getppid(), SIGRTMIN, (union sigval){0}) == 0;
        _exit(0);
    }
    do
        work(SECONDS);
    while (waitpid(-1, NULL, WNOHANG) == 0);
    CHECK(expected_signals == SENT);
}

int main(int argc, char **argv)
{
#define HABIT(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {HABIT(twins),
                  HABIT(waits),
                  HABIT(own_sigprof),
                  HABIT(own_sigurg),
                  HABIT(blocks_all),
                  HABIT(resets_all),
                  HABIT(execs),
                  HABIT(forks),
                  HABIT(resets_past_libc),
                  HABIT(looks_around),
                  HABIT(switches_stacks),
                  HABIT(sandboxes_itself),
                  HABIT(gets_signals),
                  HABIT(tiny_stacks),
                  HABIT(tiny_signal_stack),
                  HABIT(many_threads),
                  HABIT(own_sigurg_the_old_way),
                  HABIT(reads_devices),
                  HABIT(sandboxes_with_many_groups)};
    arguments = argv;
    for (size_t i = 0; argc > 1 && i < sizeof(habits) / sizeof(*habits); i++)
        if (strcmp(argv[1], habits[i].name) == 0) {
            habits[i].run();
            return puts("fine") < 0;
        }
    errx(2, "no such habit");
}
