/*
 * A thread of ours starts a go-between, which starts the program and is its parent for as long as
 * we need its exit status. Both use vfork: fork would stall a large JVM, and before glibc 2.24
 * clone() spoils the caller's thread id. So they share our memory, and make only system calls.
 */
#include "agent/standalone/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/libc_support.h"
#include "common/clock.h"

#define POLL_NS (250 * NS_PER_US)
#define HOLD_TIMEOUT_NS (10 * NS_PER_S)

/* vfork, under a name that clang's analyzer does not know: version 14 crashes on a nested one. */
pid_t start_sharing_memory(void) __asm__("vfork") __attribute__((returns_twice));

struct kernel_directory_entry {
    uint64_t inode, offset;
    uint16_t size;
    uint8_t type;
    char name[];
} __attribute__((packed));

static bool close_other_descriptors(void)
{
    int directory = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    char listing[4096];
    long size;
    while ((size = syscall(SYS_getdents64, directory, listing, sizeof(listing))) > 0) {
        for (long at = 0; at < size;) {
            const struct kernel_directory_entry *entry = (const void *)(listing + at);
            int fd = 0;
            for (const char *digit = entry->name; *digit >= '0' && *digit <= '9'; digit++)
                fd = 10 * fd + *digit - '0';
            if (fd > STDERR_FILENO && fd != directory)
                close(fd);
            at += entry->size;
        }
    }
    return size == 0;
}

/* Not through libc: libjsig takes those calls, and would change its table in the JVM's memory. */
static void set_disposition(int number, void (*handler)(int))
{
    struct {
        void (*handler)(int);
        unsigned long flags;
        void (*restorer)(void);
        uint64_t mask;
    } action = {.handler = handler};
    syscall(SYS_rt_sigaction, number, &action, NULL, sizeof(action.mask));
}

static bool leave_the_jvm(int stderr_fd)
{
    /* Nobody reads its stderr for long. */
    for (int number = 1; number < NSIG; number++)
        set_disposition(number, number == SIGPIPE ? SIG_IGN : SIG_DFL);
    if (setsid() < 0 || dup2(stderr_fd, STDERR_FILENO) < 0)
        return false;
    close(STDIN_FILENO);
    return open("/dev/null", O_RDWR) == STDIN_FILENO && dup2(STDIN_FILENO, STDOUT_FILENO) >= 0 &&
           close_other_descriptors();
}

__attribute__((noinline, noreturn)) static void become_program(struct spawn *spawn)
{
    spawn->pid = (pid_t)syscall(SYS_getpid);
    uint64_t deadline_ns = monotonic_ns() + HOLD_TIMEOUT_NS;
    while (spawn->order == SPAWN_HOLD && monotonic_ns() < deadline_ns)
        sleep_ns(POLL_NS);
    if (spawn->order == SPAWN_RUN) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        execve(spawn->arguments[0], spawn->arguments, spawn->environment);
        spawn->error_code = errno;
    }
    _exit(127);
}

__attribute__((noinline, noreturn)) static void go_between(struct spawn *spawn, pid_t jvm_pid)
{
    pid_t pid = leave_the_jvm(spawn->stderr_pipe[1]) ? start_sharing_memory() : -1;
    if (pid == 0)
        become_program(spawn);
    if (pid < 0)
        spawn->error_code = errno;
    while (pid > 0 && waitpid(pid, &spawn->wait_status, WNOHANG) == 0) {
        enum spawn_order order = spawn->order;
        if (order == SPAWN_KILL)
            kill(pid, SIGKILL);
        if (order == SPAWN_KILL || order == SPAWN_LET_GO || getppid() != jvm_pid)
            break;
        sleep_ns(POLL_NS);
    }
    _exit(0);
}

static void *run_go_between(void *argument)
{
    struct spawn *spawn = argument;
    pid_t jvm_pid = getpid(), pid = start_sharing_memory();
    if (pid == 0)
        go_between(spawn, jvm_pid);
    if (pid < 0)
        spawn->error_code = errno;
    else
        waitpid(pid, NULL, 0);
    spawn->has_ended = true;
    return NULL;
}

static void close_pipe(struct spawn *spawn)
{
    int code = errno;
    close(spawn->stderr_pipe[0]);
    close(spawn->stderr_pipe[1]);
    errno = code;
}

bool spawn_init(struct spawn *spawn, char *const *arguments, char *const *environment)
{
    *spawn = (struct spawn){.arguments = arguments, .environment = environment};
    if (pipe2(spawn->stderr_pipe, O_CLOEXEC | O_NONBLOCK) < 0)
        return false;
    for (int end = 0; end < 2; end++)
        spawn->stderr_pipe[end] = move_above_standard_descriptors(spawn->stderr_pipe[end]);
    if (!start_quiet_thread(&spawn->thread, run_go_between, spawn)) {
        close_pipe(spawn);
        return false;
    }
    while (!spawn->pid && !spawn->has_ended)
        sleep_ns(POLL_NS);
    if (spawn->pid)
        return true;
    spawn_deinit(spawn, SPAWN_KILL);
    errno = spawn->error_code;
    return false;
}

void spawn_run(struct spawn *spawn)
{
    spawn->order = SPAWN_RUN;
}

void spawn_read_errors(const struct spawn *spawn, char *text, size_t size)
{
    ssize_t length = read(spawn->stderr_pipe[0], text, size - 1);
    text[length > 0 ? length : 0] = '\0';
}

void spawn_deinit(struct spawn *spawn, enum spawn_order fate)
{
    spawn->order = fate;
    pthread_join(spawn->thread, NULL);
    close_pipe(spawn);
}
