#pragma once

#include "common/buffer.h"
#include "common/error.h"

/* Appends a whole file, which may be one in /proc, and fails if it is larger than `limit`. */
bool file_read(const char *path, size_t limit, struct buffer *out, struct error *error);

/* A small file's text without trailing white space, or NULL if it cannot be read. Free it. */
char *file_read_text(const char *path_format, ...) PRINTF_LIKE(1);

/* Writes all the bytes, or sets errno. */
bool file_write_all(int fd, const void *bytes, size_t size);
