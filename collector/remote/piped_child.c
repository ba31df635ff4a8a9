#include "collector/remote/piped_child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>

#include "common/cleanup.h"

static int spawn(pid_t *pid, char *const *arguments, const posix_spawn_file_actions_t *actions,
                 bool ignores_terminal)
{
    static const int from_terminal[] = {SIGINT, SIGQUIT, SIGHUP};
    struct sigaction previous[COUNT_OF(from_terminal)];
    sigset_t defaults, none;
    sigfillset(&defaults);
    sigemptyset(&none);
    /* Only inheritance can make a spawned program ignore a signal. */
    for (size_t i = 0; ignores_terminal && i < COUNT_OF(from_terminal); i++) {
        sigaction(from_terminal[i], &(struct sigaction){.sa_handler = SIG_IGN}, &previous[i]);
        sigdelset(&defaults, from_terminal[i]);
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawnp(pid, arguments[0], actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    for (size_t i = 0; ignores_terminal && i < COUNT_OF(from_terminal); i++)
        sigaction(from_terminal[i], &previous[i], NULL);
    return failure;
}

bool piped_child_init(struct piped_child *child, char *const *arguments, unsigned flags,
                      struct error *error)
{
    *child = NO_PIPED_CHILD;
    int *ours[] = {&child->in, &child->out, &child->err}, theirs[] = {-1, -1, -1}, failure = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd <= (flags & PIPES_STDERR ? STDERR_FILENO : STDOUT_FILENO); fd++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0) {
            failure = errno;
            break;
        }
        *ours[fd] = ends[fd == STDIN_FILENO];
        theirs[fd] = ends[fd != STDIN_FILENO];
        posix_spawn_file_actions_adddup2(&actions, theirs[fd], fd);
    }
    if (!failure)
        failure = spawn(&child->pid, arguments, &actions, flags & IGNORES_TERMINAL);
    posix_spawn_file_actions_destroy(&actions);
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        closep(&theirs[i]);
    if (!failure)
        return true;
    piped_child_deinit(child);
    errno = failure;
    return error_system(error, "cannot run %s", arguments[0]);
}

void piped_child_deinit(struct piped_child *child)
{
    closep(&child->in);
    closep(&child->out);
    closep(&child->err);
}
