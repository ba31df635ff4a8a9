/*
 * The tarball's bin/prof. It is static, and starts the program with the loader and the libraries in
 * libexec/, so that nothing of the system's is needed. Unlike a static prof, that one can still
 * load a library of the system's, and the environment reaches the target as it was.
 */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STATUS_FAILED = 2,
    LOADER_ARGUMENTS = 3,
};

static _Noreturn void fail(const char *what, const char *subject, const char *hint)
{
    fprintf(stderr, "prof: error: %s %s: %s\nprof: hint: %s\n", what, subject, strerror(errno),
            hint);
    exit(STATUS_FAILED);
}

static char *joined(const char *first, const char *second)
{
    char *text;
    if (asprintf(&text, "%s%s", first, second) < 0)
        fail("make the path", second, "free some memory");
    return text;
}

int main(int argc, char **argv)
{
    char own_path[PATH_MAX] = "";
    if (argc < 1 || readlink("/proc/self/exe", own_path, sizeof(own_path) - 1) < 0)
        fail("find prof's own executable,", "/proc/self/exe", "prof needs /proc to be mounted");
    const char *root = dirname(dirname(own_path)), *library_path = getenv("LD_LIBRARY_PATH");

    /* The loader has the program's name, since the process is named after it. */
    char *loader = joined(root, "/libexec/prof");
    char **arguments = calloc(LOADER_ARGUMENTS + argc + 1, sizeof(*arguments));
    if (!arguments)
        fail("run", loader, "free some memory");
    arguments[0] = argv[0];
    arguments[1] = "--library-path";
    arguments[2] = library_path && *library_path ? joined("$ORIGIN:", library_path) : "$ORIGIN";
    arguments[3] = joined(root, "/libexec/prof.bin");
    memcpy(arguments + LOADER_ARGUMENTS + 1, argv + 1, argc * sizeof(*argv));
    execv(loader, arguments);
    fail("run", loader, "unpack or mount the whole folder, on a file system that is not noexec");
}
