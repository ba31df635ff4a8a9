/* A library to preload, which puts a handler of its own before that of SIGURG, as sanitizers do. */
#include <dlfcn.h>
#include <signal.h>

static void (*wrapped)(int, siginfo_t *, void *);

static void call_wrapped(int number, siginfo_t *info, void *context)
{
    wrapped(number, info, context);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
int sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
    struct sigaction wrapper;
    if (number == SIGURG && action && action->sa_flags & SA_SIGINFO) {
        wrapper = *action;
        wrapped = action->sa_sigaction;
        wrapper.sa_sigaction = call_wrapped;
        action = &wrapper;
    }
    return ((__typeof__(&sigaction))dlsym(RTLD_NEXT, "sigaction"))(number, action, previous);
}
