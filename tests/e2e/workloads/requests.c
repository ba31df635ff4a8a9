/*
 * requests STEP...: makes prof's requests, through prof.h or, with -DUSE_ITT, as a program that is
 * instrumented for VTune. `first`, `second` and `third` use CPU time in a function of that name.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#ifdef USE_ITT
#include <ittnotify.h>

static __itt_domain *domain;

#define prof_pause() __itt_pause()
#define prof_resume() __itt_resume()
#define prof_mark(name)                                                                            \
    __itt_marker(domain, __itt_null, __itt_string_handle_create(name), __itt_scope_global)
#define prof_task_begin(name)                                                                      \
    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create(name))
#define prof_task_end() __itt_task_end(domain)
#else
#include "agent/api/prof.h"
#endif

static double phase_seconds = 0.1;

#define PHASE(name)                                                                                \
    __attribute__((noinline)) void name(void)                                                      \
    {                                                                                              \
        BURN(phase_seconds);                                                                       \
        burn_sink = __LINE__; /* keeps the compiler from merging them */                           \
    }

PHASE(first)
PHASE(second)
PHASE(third)

static void alternate(void)
{
    phase_seconds = 0.0005;
    for (int i = 0; i < 1000; i++) {
        prof_pause();
        second();
        prof_resume();
        third();
    }
}

static void flood(long count)
{
    while (count-- > 0) {
        prof_task_begin("flood");
        prof_task_end();
    }
}

static void *flood_for_ever(void *unused)
{
    for (;;)
        flood(1000);
    return unused;
}

static void *work_in_thread(void *unused)
{
    third();
    return unused;
}

static void wait_for_child(void)
{
    int status;
    if (wait(&status) < 0 || status != 0)
        exit(3);
}

static void fork_while_busy(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, flood_for_ever, NULL);
    for (int i = 0; i < 20; i++) {
        if (fork() == 0) {
            prof_mark("child");
            exit(0);
        }
        wait_for_child();
    }
}

/* As a daemon does. The file takes the number that the agent's descriptor had. */
static void replace_descriptors(void)
{
    closefrom(3);
    dup(STDOUT_FILENO);
}

static void await(const char *path)
{
    printf("awaiting %s in %d\n", path, getpid());
    fflush(stdout);
    while (access(path, F_OK) < 0)
        usleep(2000);
}

static void take_step(const char *step, const char *argument)
{
    pthread_t thread;
    if (strcmp(step, "first") == 0)
        first();
    else if (strcmp(step, "second") == 0)
        second();
    else if (strcmp(step, "third") == 0)
        third();
    else if (strcmp(step, "pause") == 0)
        prof_pause();
    else if (strcmp(step, "resume") == 0)
        prof_resume();
    else if (strcmp(step, "mark") == 0)
        prof_mark(argument);
    else if (strcmp(step, "begin") == 0)
        prof_task_begin(argument);
    else if (strcmp(step, "end") == 0)
        prof_task_end();
    else if (strcmp(step, "alternate") == 0)
        alternate();
    else if (strcmp(step, "flood") == 0)
        flood(500000);
    else if (strcmp(step, "thread") == 0)
        errno = pthread_create(&thread, NULL, work_in_thread, NULL) || pthread_join(thread, NULL);
    else if (strcmp(step, "fork-while-busy") == 0)
        fork_while_busy();
    else if (strcmp(step, "replace-descriptors") == 0)
        replace_descriptors();
    else if (strcmp(step, "write") == 0)
        dprintf(3, "%s\n", argument);
    else if (strcmp(step, "await") == 0)
        await(argument);
    else if (strcmp(step, "pthread-exit") == 0)
        pthread_exit(NULL);
#ifdef USE_ITT
    else if (strcmp(step, "detach") == 0)
        __itt_detach();
    else if (strcmp(step, "pause-scoped") == 0)
        __itt_pause_scoped(__itt_collection_scope_all);
    else if (strcmp(step, "begin-fn") == 0)
        __itt_task_begin_fn(domain, __itt_null, __itt_null, (void *)first);
    else if (strcmp(step, "begin-ex") == 0)
        __itt_task_begin_ex(domain, NULL, 0, __itt_null, __itt_null, NULL);
#endif
    else
        exit(2);
}

int main(int argc, char **argv)
{
#ifdef USE_ITT
    domain = __itt_domain_create("requests");
#endif
    for (int i = 1; i < argc; i++) {
        char *argument = argv[i];
        const char *step = strsep(&argument, "=");
        if (strcmp(step, "fork") != 0) {
            take_step(step, argument ? argument : "");
        } else if (fork() != 0) {
            /* The child takes the steps up to `join`, and the parent those after it. */
            wait_for_child();
            while (strcmp(argv[i], "join") != 0)
                i++;
        } else {
            for (argc = i; strcmp(argv[argc], "join") != 0;)
                argc++;
        }
    }
    puts("done");
    return 0;
}
