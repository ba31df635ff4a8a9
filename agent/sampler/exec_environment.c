#include "agent/sampler/exec_environment.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/libc_support.h"

#define SETTING "LD_PRELOAD="
#define SEPARATORS ": "

struct entry {
    size_t index, count; /* of the variable, and of all */
    size_t start, end;   /* of the library's path in it; both 0 if it is not there */
};

static struct entry find_library(char *const *environment)
{
    struct entry entry = {0};
    for (; environment && environment[entry.count]; entry.count++) {
        const char *text = environment[entry.count], *name;
        if (strncmp(text, SETTING, strlen(SETTING)) != 0 ||
            !(name = strstr(text, preloaded_path_end)))
            continue;
        entry.index = entry.count;
        entry.start = name - text;
        entry.end = entry.start + strcspn(name, SEPARATORS);
        while (entry.start > strlen(SETTING) && !strchr(SEPARATORS, text[entry.start - 1]))
            entry.start--;
    }
    return entry;
}

/* The room that a copy without the library needs; 0 if the environment can stay as it is. */
static size_t exec_environment_size(char *const *environment)
{
    enum {
        MAX_PATH_SIZE = 512 /* the caller's stack may be small */
    };
    struct entry entry = find_library(environment);
    char path[MAX_PATH_SIZE] = "";
    if (!entry.end || entry.end - entry.start >= sizeof(path))
        return 0;
    memcpy(path, environment[entry.index] + entry.start, entry.end - entry.start);
    /* Unlike open(), this leaves out the capabilities that the exec will take away. */
    if (access(path, R_OK) == 0)
        return 0;
    return (entry.count + 1) * sizeof(char *) + strlen(environment[entry.index]) + 1;
}

static char *const *exec_environment_copy(char *const *environment, void *room)
{
    struct entry entry = find_library(environment);
    char **copy = memcpy(room, environment, (entry.count + 1) * sizeof(*copy));
    const char *text = environment[entry.index], *rest = text + entry.end;
    rest += strspn(rest, SEPARATORS);
    copy[entry.index] = memcpy(copy + entry.count + 1, text, entry.start);
    memcpy(copy[entry.index] + entry.start, rest, strlen(rest) + 1);
    return copy;
}

enum function {
    EXECVE,
    EXECVPE,
    EXECV,
    EXECVP
};

static void *next_function(enum function function)
{
    static const char *const names[] = {"execve", "execvpe", "execv", "execvp"};
    static void *_Atomic found[EXECVP + 1];
    if (!found[function])
        found[function] = dlsym(RTLD_NEXT, names[function]);
    return found[function];
}

/* A child of vfork must not use dlsym. */
__attribute__((constructor)) static void find_exec_functions(void)
{
    int saved_errno = errno;
    for (enum function function = EXECVE; getenv("LD_PRELOAD") && function <= EXECVP; function++)
        next_function(function);
    errno = saved_errno;
}

static int execute(enum function function, const char *program, char *const *arguments,
                   char *const *environment)
{
    size_t size = exec_environment_size(environment);
    return ((__typeof__(&execve))next_function(function))(
        program, arguments, size ? exec_environment_copy(environment, alloca(size)) : environment);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */

EXPORT int execve(const char *path, char *const *arguments, char *const *environment)
{
    return execute(EXECVE, path, arguments, environment);
}

EXPORT int execvpe(const char *name, char *const *arguments, char *const *environment)
{
    return execute(EXECVPE, name, arguments, environment);
}

EXPORT int execv(const char *path, char *const *arguments)
{
    return exec_environment_size(environ)
               ? execute(EXECVE, path, arguments, environ)
               : ((__typeof__(&execv))next_function(EXECV))(path, arguments);
}

EXPORT int execvp(const char *name, char *const *arguments)
{
    return exec_environment_size(environ)
               ? execute(EXECVPE, name, arguments, environ)
               : ((__typeof__(&execv))next_function(EXECVP))(name, arguments);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
