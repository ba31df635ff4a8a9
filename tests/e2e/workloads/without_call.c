/* without_call COMMAND...: runs it as in a container that forbids the system call -DCALL=SYS_X. */
#include <err.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/e2e/workloads/forbid_call.h"

#ifndef CALL
#define CALL SYS_perf_event_open
#endif

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "no command");
    forbid_call(CALL, SECCOMP_RET_ERRNO | EPERM);
    execvp(argv[1], argv + 1);
    err(1, "%s", argv[1]);
}
