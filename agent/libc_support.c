#include "agent/libc_support.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    THREAD_STACK_SIZE = 256 << 10
};

bool start_quiet_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    int code = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    errno = code;
    return code == 0;
}

void call_in_forked_child(void (*handler)(void))
{
    /* glibc's pthread_atfork is linked in statically, and calls a function that musl lacks. */
    typedef void fork_handler(void);
    int (*of_glibc)(fork_handler *, fork_handler *, fork_handler *, void *) =
        dlsym(RTLD_DEFAULT, "__register_atfork");
    int (*of_posix)(fork_handler *, fork_handler *, fork_handler *) =
        of_glibc ? NULL : dlsym(RTLD_DEFAULT, "pthread_atfork");
    if (of_glibc)
        of_glibc(NULL, NULL, handler, NULL);
    else if (of_posix)
        of_posix(NULL, NULL, handler);
}

void hold_own_copy_open(void)
{
    static int fd = -1;
    Dl_info library;
    if (fd >= 0 || dlsym(RTLD_DEFAULT, "gnu_get_libc_version") || !dladdr(&fd, &library))
        return;
    if (strncmp(library.dli_fname, "/tmp/.", strlen("/tmp/.")) == 0)
        fd = move_above_standard_descriptors(open(library.dli_fname, O_RDONLY | O_CLOEXEC));
}

int move_above_standard_descriptors(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}
