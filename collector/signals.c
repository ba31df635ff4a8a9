#include "collector/signals.h"

#include "common/clock.h"
#include "common/macros.h"

/* A closed pipe or a file size limit should fail a write. An ignored SIGCHLD loses the status. */
static const struct {
    int number;
    sighandler_t handler;
} dispositions[] = {{SIGPIPE, SIG_IGN}, {SIGXFSZ, SIG_IGN}, {SIGCHLD, SIG_DFL}};

void signals_init(struct signals *signals)
{
    sigemptyset(&signals->awaited);
    sigaddset(&signals->awaited, SIGINT);
    sigaddset(&signals->awaited, SIGTERM);
    sigaddset(&signals->awaited, SIGCHLD);
    /* Ctrl-\ asks a JVM for a thread dump, and reaches us too. */
    sigaddset(&signals->awaited, SIGQUIT);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* not under nohup */
        sigaddset(&signals->awaited, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals->awaited, &signals->previous_mask);
    for (size_t i = 0; i < COUNT_OF(dispositions); i++)
        sigaction(dispositions[i].number,
                  &(struct sigaction){.sa_handler = dispositions[i].handler},
                  &signals->previous_actions[i]);
}

void signals_deinit(struct signals *signals)
{
    while (sigtimedwait(&signals->awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    for (size_t i = 0; i < COUNT_OF(dispositions); i++)
        sigaction(dispositions[i].number, &signals->previous_actions[i], NULL);
    sigprocmask(SIG_SETMASK, &signals->previous_mask, NULL);
}

int signals_wait(const struct signals *signals, uint64_t timeout_ns)
{
    struct timespec timeout = timespec_from_ns(timeout_ns);
    int number = sigtimedwait(&signals->awaited, NULL, &timeout);
    return number < 0 || number == SIGCHLD || number == SIGQUIT ? 0 : number;
}

sigset_t signals_requests(const struct signals *signals)
{
    sigset_t requests = signals->awaited;
    sigdelset(&requests, SIGCHLD);
    sigdelset(&requests, SIGQUIT);
    return requests;
}

int signals_take_pending(const struct signals *signals)
{
    sigset_t requests = signals_requests(signals);
    return MAX(sigtimedwait(&requests, NULL, &(struct timespec){0}), 0);
}
