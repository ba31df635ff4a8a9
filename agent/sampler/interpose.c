/*
 * The functions of libc that a preloaded agent stands in front of. Each passes its call on. Where
 * the agent is loaded in any other way, libc comes first and none of these is called.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/prctl.h>

#include "agent/libc_support.h"
#include "agent/sampler/exec_environment.h"
#include "agent/sampler/invitation.h"
#include "agent/sampler/preload.h"
#include "agent/sampler/sampler.h"
#include "agent/sampler/signal_stack.h"

#ifndef PR_SET_NO_NEW_PRIVS
#define PR_SET_NO_NEW_PRIVS 38
#endif

enum {
    MAX_STARTING_THREADS = 1 << 14
};

const char preloaded_path_end[] = "/" AGENT_LIBRARY;

enum function {
    SIGACTION,
    SIGNAL,
    SYSV_SIGNAL,
    SIGSET,
    SIGALTSTACK,
    SIGPROCMASK,
    PTHREAD_SIGMASK,
    PTHREAD_CREATE,
    PRCTL,
    DLCLOSE,
    FUNCTION_COUNT
};

static void *next_function(enum function function)
{
    static const char *const names[FUNCTION_COUNT] = {
        "sigaction",   "signal",          "__sysv_signal",  "sigset", "sigaltstack",
        "sigprocmask", "pthread_sigmask", "pthread_create", "prctl",  "dlclose"};
    static void *_Atomic found[FUNCTION_COUNT];
    if (!found[function])
        for (size_t i = 0; i < FUNCTION_COUNT; i++)
            found[i] = dlsym(RTLD_NEXT, names[i]);
    return found[function];
}

/* The first call may come from a signal handler or a child of vfork, which must not use dlsym. */
__attribute__((constructor)) static void find_functions(void)
{
    DISGUISED;
    if (getenv("LD_PRELOAD"))
        next_function(SIGACTION);
}

#define NEXT(name, function) ((__typeof__(&name))next_function(function))

/* The calling thread gets the mask that it believes it has. The others do when they set one. */
static void step_aside(void)
{
    if (!sampler_runs_here())
        return;
    int saved_errno = errno;
    sampler_step_aside();
    sigset_t mask;
    if (pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, COMPANION_SIGNAL)) {
        sigaddset(&mask, SAMPLE_SIGNAL);
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
    }
    errno = saved_errno;
}

/* Returns whether the call is dealt with. */
static bool change_action(int number, const struct sigaction *action, struct sigaction *previous)
{
    if (number != SAMPLE_SIGNAL || !sampler_runs_here())
        return false;
    if (action && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN) {
        step_aside();
        return false;
    }
    sampler_exchange_action(action, previous);
    return true;
}

/* glibc declares it only for old standards. */
sighandler_t bsd_signal(int number, sighandler_t handler);

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
    return change_action(number, action, previous)
               ? 0
               : NEXT(sigaction, SIGACTION)(number, action, previous);
}

static sighandler_t change_handler(enum function function, int number, sighandler_t handler)
{
    struct sigaction previous;
    return change_action(number, &(struct sigaction){.sa_handler = handler}, &previous)
               ? previous.sa_handler
               : NEXT(signal, function)(number, handler);
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return change_handler(SIGNAL, number, handler);
}

/* What glibc makes of signal() in strict C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return change_handler(SYSV_SIGNAL, number, handler);
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return change_handler(SYSV_SIGNAL, number, handler);
}

EXPORT sighandler_t bsd_signal(int number, sighandler_t handler)
{
    return change_handler(SIGNAL, number, handler);
}

EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
    return change_handler(SIGSET, number, handler);
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *previous)
{
    bool disables = stack && stack->ss_flags & SS_DISABLE;
    if (stack && signal_stack_is_too_small(stack))
        step_aside();
    int code = NEXT(sigaltstack, SIGALTSTACK)(stack, previous);
    if (code == 0 && previous)
        signal_stack_hide(previous);
    if (code == 0 && disables && sampler_runs_here())
        signal_stack_restore();
    return code;
}

static int change_mask(enum function function, int how, const sigset_t *mask, sigset_t *previous)
{
    sigset_t without_ours;
    if (mask && sampler_is_running()) {
        bool has_ours = sigismember(mask, SAMPLE_SIGNAL);
        if (has_ours != sigismember(mask, COMPANION_SIGNAL)) {
            step_aside();
        } else if (has_ours && how != SIG_UNBLOCK) {
            without_ours = *mask;
            sigdelset(&without_ours, SAMPLE_SIGNAL);
            mask = &without_ours;
        }
    }
    int code = NEXT(sigprocmask, function)(how, mask, previous);
    if (code == 0 && previous && sampler_is_running() && sigismember(previous, COMPANION_SIGNAL))
        sigaddset(previous, SAMPLE_SIGNAL);
    return code;
}

EXPORT int sigprocmask(int how, const sigset_t *mask, sigset_t *previous)
{
    return change_mask(SIGPROCMASK, how, mask, previous);
}

EXPORT int pthread_sigmask(int how, const sigset_t *mask, sigset_t *previous)
{
    return change_mask(PTHREAD_SIGMASK, how, mask, previous);
}

/* Not on the heap, where freeing it would give a malloc arena to a thread that needs none. */
static struct thread_start {
    void *(*_Atomic run)(void *); /* NULL if it is free */
    void *argument;
} thread_starts[MAX_STARTING_THREADS];

/* It ends in a tail call, so an optimised build leaves no frame in the thread's stacks. */
static void *start_sampled_thread(void *argument)
{
    struct thread_start *start = argument;
    void *(*run)(void *) = start->run;
    argument = start->argument;
    start->run = NULL;
    preload_add_own_thread();
    return run(argument);
}

static struct thread_start *reserve_start(void *(*run)(void *))
{
    for (size_t i = 0; i < MAX_STARTING_THREADS; i++) {
        void *(*none)(void *) = NULL;
        if (atomic_compare_exchange_strong(&thread_starts[i].run, &none, run))
            return &thread_starts[i];
    }
    return NULL;
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument)
{
    /* Another library's constructor may start threads before ours has run. */
    preload_start();
    struct thread_start *start = sampler_is_running() ? reserve_start(run) : NULL;
    if (!start)
        return NEXT(pthread_create, PTHREAD_CREATE)(thread, attributes, run, argument);
    start->argument = argument;
    int code =
        NEXT(pthread_create, PTHREAD_CREATE)(thread, attributes, start_sampled_thread, start);
    if (code != 0)
        start->run = NULL;
    return code;
}

/* A program that builds a sandbox has not allowed for our system calls. */
EXPORT int prctl(int option, ...)
{
    unsigned long words[4];
    va_list arguments;
    va_start(arguments, option);
    for (size_t i = 0; i < 4; i++)
        words[i] = va_arg(arguments, unsigned long);
    va_end(arguments);
    if (option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP)
        step_aside();
    return NEXT(prctl, PRCTL)(option, words[0], words[1], words[2], words[3]);
}

EXPORT int dlclose(void *library)
{
    preload_send_mappings();
    int code = NEXT(dlclose, DLCLOSE)(library);
    struct sample_memory *memory = sample_ring_enter(&signal_ring);
    if (memory) {
        memory->unloads++;
        sample_ring_leave(&signal_ring);
    }
    return code;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
