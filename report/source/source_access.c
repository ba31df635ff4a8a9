#include "report/source/source_access.h"

#include <fcntl.h>
#include <strings.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "native/rooted_file.h"

/* Public, and the C++ library's headers in it have no extension. */
#define SYSTEM_HEADERS "/usr/include"

void source_access_trust(struct source_access *access, const char *path)
{
    char *real = realpath(path, NULL);
    if (real)
        array_push(&access->trusted, real);
}

void source_access_deinit(struct source_access *access)
{
    array_for_each(path, &access->trusted)
        free(*path);
    array_deinit(&access->trusted);
}

bool is_source_name(const char *name)
{
    static const char *const extensions[] = {
        "java", "kt",  "kts", "scala", "groovy", "clj",   "cljc", "c",   "h",   "cc",  "cpp",
        "cxx",  "c++", "hh",  "hpp",   "hxx",    "inl",   "ipp",  "tcc", "cu",  "cuh", "s",
        "asm",  "rs",  "go",  "zig",   "d",      "swift", "m",    "mm",  "f",   "f90", "f95",
        "adb",  "y",   "l",   "f03",   "f08",    "for",   "ftn",  "js",  "mjs", "cjs", "ts",
    };
    const char *dot = strrchr(path_base_name(name), '.');
    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++)
        if (strcasecmp(dot + 1, extensions[i]) == 0)
            return true;
    return false;
}

static bool is_inside(const char *path, const char *folder)
{
    size_t length = text_equals(folder, "/") ? 0 : strlen(folder);
    return text_starts_with(path, folder) && (path[length] == '/' || !path[length]);
}

bool source_access_allows(const struct source_access *access, const char *real_path)
{
    array_for_each(folder, &access->trusted)
        if (is_inside(real_path, *folder))
            return true;
    return !access->is_confined;
}

/* A link that was swapped in after the check shows in the name of what was opened. */
static bool is_open_as(int fd, const char *real_path)
{
    AUTO_FREE char *link = string_format("/proc/self/fd/%d", fd);
    AUTO_FREE char *opened = realpath(link, NULL);
    return opened && text_equals(opened, real_path);
}

bool source_access_read(const struct source_access *access, const char *path, struct buffer *text)
{
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real || !(is_inside(real, SYSTEM_HEADERS) ||
                   (is_source_name(real) && source_access_allows(access, real))))
        return false;
    AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int fd = root < 0 ? -1 : rooted_file_open(root, real);
    if (fd < 0 || !is_open_as(fd, real))
        return false;
    AUTO_FREE char *again = string_format("/proc/self/fd/%d", fd);
    struct error ignored = {0};
    text->size = 0;
    return file_read(again, MAX_SOURCE_SIZE, text, &ignored);
}
