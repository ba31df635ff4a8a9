#include "collector/software/stopped_thread.h"

#include <errno.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/user.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/macros.h"

enum {
    USER_CODE_SEGMENT = 0x33,
    /* The kernel's own codes for a call that it is about to start again. */
    RESTART_FIRST = 512,
    RESTART_ALWAYS = 513,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_LAST = 516,
    MEMORY_DEVICES = 1,
    MAX_READ_SIZE = 0x7ffff000,
    CALL_IO_URING_ENTER = 426,
    CALL_EPOLL_PWAIT2 = 441,
};

/* They fail with EINTR after any stop, the socket calls if they have a timeout: see signal(7). */
static const long calls_that_fail[] = {
    SYS_epoll_wait, SYS_epoll_pwait,  CALL_EPOLL_PWAIT2,  SYS_rt_sigtimedwait, SYS_semop,
    SYS_semtimedop, SYS_accept,       SYS_accept4,        SYS_connect,         SYS_read,
    SYS_readv,      SYS_recvfrom,     SYS_recvmsg,        SYS_recvmmsg,        SYS_write,
    SYS_writev,     SYS_sendto,       SYS_sendmsg,        SYS_sendmmsg,        SYS_sendfile,
    SYS_splice,     SYS_io_getevents, CALL_IO_URING_ENTER};

static const long calls_that_wait[] = {
    SYS_futex,      SYS_poll,        SYS_ppoll,         SYS_select,          SYS_pselect6,
    SYS_epoll_wait, SYS_epoll_pwait, CALL_EPOLL_PWAIT2, SYS_nanosleep,       SYS_clock_nanosleep,
    SYS_wait4,      SYS_waitid,      SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_restart_syscall};

static bool is_among(long call, const long *calls, size_t count)
{
    while (count > 0 && calls[count - 1] != call)
        count--;
    return count > 0;
}

/* /dev/zero, /dev/full, /dev/random or /dev/urandom. */
static bool is_endless_device(pid_t tid, int fd)
{
    AUTO_FREE char *path = string_format("/proc/%d/fd/%d", tid, fd);
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISCHR(status.st_mode))
        return false;
    unsigned device = minor(status.st_rdev);
    return major(status.st_rdev) == MEMORY_DEVICES && (device == 5 || (device >= 7 && device <= 9));
}

/* A stop cuts a read of zeroes or random bytes short, and dd would write less. Returns its size. */
static uint64_t size_of_cut_read(pid_t tid, const struct user_regs_struct *user)
{
    bool is_read = user->orig_rax == SYS_read || user->orig_rax == SYS_pread64;
    uint64_t size = is_read ? user->rdx : user->orig_rax == SYS_getrandom ? user->rsi : 0;
    size = MIN(size, (uint64_t)MAX_READ_SIZE);
    bool is_short = user->rax > 0 && user->rax < size;
    return is_short && (!is_read || is_endless_device(tid, (int)user->rdi)) ? size : 0;
}

bool stopped_thread_examine(pid_t tid, struct stopped_thread *thread)
{
    struct user_regs_struct user;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &user) < 0)
        return false;
    *thread = (struct stopped_thread){.is_foreign = user.cs != USER_CODE_SEGMENT};
    if (thread->is_foreign)
        return true;

    long call = (long)user.orig_rax, code = -(long)user.rax;
    thread->repeated_size = size_of_cut_read(tid, &user);
    if (thread->repeated_size)
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), -(long)RESTART_ALWAYS);
    /* If a handler of the program's is to run as well, the kernel turns this back into EINTR. */
    if (code == EINTR && is_among(call, calls_that_fail, COUNT_OF(calls_that_fail))) {
        code = RESTART_UNLESS_HANDLED;
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), -code);
    }
    thread->has_waited = is_among(call, calls_that_wait, COUNT_OF(calls_that_wait)) ||
                         (call >= 0 && code >= RESTART_FIRST && code <= RESTART_LAST);
    thread->has_execed = call == SYS_execve || call == SYS_execveat;
    thread->thread_pointer = user.fs_base;
    thread->registers = (struct registers){
        {user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi, user.rbp, user.rsp, user.r8,
         user.r9, user.r10, user.r11, user.r12, user.r13, user.r14, user.r15, user.rip},
        .known = REGISTERS_ALL,
        .interrupted = true};
    return true;
}
