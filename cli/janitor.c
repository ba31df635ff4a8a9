/* A handler could not do this safely, and would miss a kill for want of memory. So a child does. */
#include "cli/janitor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "result/directory.h"

/* Nothing is ever written to the lifeline, so reading ends when the parent does. */
static _Noreturn void keep_watch(const int lifeline[2], const char *result_dir)
{
    char byte;
    close(lifeline[1]);
    if (read(lifeline[0], &byte, 1) == 0)
        result_directory_remove(result_dir);
    _exit(0);
}

struct janitor janitor_start(const char *result_dir)
{
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) < 0)
        return (struct janitor){.lifeline = -1};
    /* Ctrl-C reaches the child too, in which it stays blocked. */
    sigset_t all, previous;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &previous);
    pid_t pid = fork();
    if (pid == 0)
        keep_watch(lifeline, result_dir);
    sigprocmask(SIG_SETMASK, &previous, NULL);
    close(lifeline[0]);
    return (struct janitor){pid > 0 ? pid : 0, lifeline[1]};
}

void janitor_dismiss(struct janitor *janitor)
{
    if (janitor->pid && kill(janitor->pid, SIGKILL) == 0)
        while (waitpid(janitor->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    if (janitor->lifeline >= 0)
        close(janitor->lifeline);
}
