#include "report/imports/input_file.h"

#define ZLIB_CONST
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zlib.h>

#include "common/clock.h"
#include "common/text.h"
#include "result/import.h"

enum {
    STEP = 1 << 20,
    MAX_GZIP_RATIO = 256,
    GZIP_WINDOW = 16 + MAX_WBITS,
};

static bool is_gzip(struct cursor bytes)
{
    return cursor_u16(&bytes) == 0x8b1f;
}

bool gzip_unpack(struct cursor packed, struct buffer *out, struct error *error)
{
    CLEANUP(inflateEnd) z_stream stream = {0};
    int status = inflateInit2(&stream, GZIP_WINDOW);
    while (status == Z_OK) {
        size_t offered = MIN(cursor_left(&packed), (size_t)STEP);
        stream.next_in = packed.data + packed.offset;
        stream.avail_in = offered;
        stream.next_out = buffer_extend(out, STEP);
        stream.avail_out = STEP;
        status = inflate(&stream, Z_NO_FLUSH);
        out->size -= stream.avail_out;
        cursor_bytes(&packed, offered - stream.avail_in);
        if (status == Z_STREAM_END && is_gzip(packed))
            status = inflateReset(&stream);
        if (!import_check_unpacking(packed.offset, out->size, MAX_GZIP_RATIO, error))
            return error_hint(error, "if it is a sound profile, unpack it with gunzip first");
    }
    if (status == Z_BUF_ERROR)
        return import_cut_short(error, "its gzip stream", packed.size);
    return status == Z_STREAM_END ||
           error_set(error, "its gzip stream is damaged near byte %zu: %s", packed.offset,
                     stream.msg ?: zError(status));
}

static bool read_pipe(int fd, struct buffer *out, struct error *error)
{
    while (out->size <= MAX_UNPACKED_SIZE) {
        ssize_t got = read(fd, buffer_extend(out, STEP), STEP);
        out->size -= STEP - MAX(got, 0);
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            return error_system(error, "cannot read it");
    }
    error_set(error, "it is longer than %zu bytes", MAX_UNPACKED_SIZE);
    return error_hint(error, "save it to a file first");
}

bool input_file_init(struct input_file *file, const char *path, struct error *error)
{
    *file = (struct input_file){0};
    AUTO_CLOSE int fd =
        text_equals(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_system(error, "cannot open it");
    if (S_ISDIR(status.st_mode)) {
        error_set(error, "it is a directory");
        return error_hint(error,
                          "name a file; a result of prof needs no import, and opens with -r");
    }
    file->modified_unix_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;

    void *mapping = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (mapping != MAP_FAILED) {
        file->mapping = mapping;
        file->mapping_size = status.st_size;
        file->bytes = cursor_over(mapping, status.st_size);
    } else if (read_pipe(fd, &file->piped, error)) {
        file->bytes = cursor_over(file->piped.data, file->piped.size);
    } else {
        return false;
    }

    file->stored_size = file->bytes.size;
    if (!is_gzip(file->bytes))
        return true;
    if (!gzip_unpack(file->bytes, &file->unpacked, error))
        return false;
    file->bytes = cursor_over(file->unpacked.data, file->unpacked.size);
    return true;
}

void input_file_deinit(struct input_file *file)
{
    if (file->mapping)
        munmap(file->mapping, file->mapping_size);
    buffer_deinit(&file->piped);
    buffer_deinit(&file->unpacked);
}
