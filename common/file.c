#include "common/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>

#include "common/cleanup.h"

enum {
    READ_STEP = 16 << 10,
    SMALL_FILE_LIMIT = 4 << 20
};

bool file_read(const char *path, size_t limit, struct buffer *out, struct error *error)
{
    /* O_NONBLOCK: a FIFO planted in place of the file must not hang us. */
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return error_system(error, "open %s", path);
    for (size_t total = 0; total <= limit;) {
        size_t step = MAX(READ_STEP, total / 2);
        ssize_t got = read(fd, buffer_extend(out, step), step);
        out->size -= step - MAX(got, 0);
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            return error_system(error, "read %s", path);
        total += MAX(got, 0);
    }
    return error_set(error, "read %s: larger than the limit of %zu bytes", path, limit);
}

char *file_read_text(const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof(path), path_format, arguments);
    va_end(arguments);

    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct error ignored;
    if (!file_read(path, SMALL_FILE_LIMIT, &text, &ignored))
        return NULL;
    while (text.size && isspace(text.data[text.size - 1]))
        text.size--;
    return buffer_take_text(&text);
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += MAX(written, 0);
    }
    return true;
}
