#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"

enum {
    OPEN_FOLDERS = 16
};

static char folder[PATH_MAX];
static pid_t folder_owner;

static int remove_inner(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        struct FTW *place)
{
    return place->level ? remove(path) : 0;
}

static void empty_folder(void)
{
    FUZZ_CHECK(nftw(folder, remove_inner, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0);
}

static void remove_folder(void)
{
    if (getpid() != folder_owner)
        return;
    empty_folder();
    rmdir(folder);
}

const char *fuzz_empty_folder(void)
{
    if (folder_owner) {
        empty_folder();
        return folder;
    }
    snprintf(folder, sizeof(folder), "%s/prof-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    FUZZ_CHECK(mkdtemp(folder));
    folder_owner = getpid();
    atexit(remove_folder);
    return folder;
}

const char *fuzz_file(const void *data, size_t size)
{
    static int fd = -1;
    static char path[32];
    if (fd < 0) {
        fd = memfd_create("fuzz", MFD_CLOEXEC);
        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    }
    FUZZ_CHECK(pwrite(fd, data, size, 0) == (ssize_t)size && ftruncate(fd, size) == 0);
    return path;
}

void fuzz_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    abort();
}
