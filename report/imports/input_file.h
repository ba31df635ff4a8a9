/* The bytes of a file to import, unpacked if they were gzipped. */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"
#include "common/error.h"

struct input_file {
    struct cursor bytes;
    size_t stored_size; /* before unpacking */
    uint64_t modified_unix_ns;
    void *mapping;
    size_t mapping_size;
    struct buffer piped, unpacked;
};

/* `path` may name a pipe, and `-` is stdin. Needs input_file_deinit() even after a failure. */
bool input_file_init(struct input_file *file, const char *path, struct error *error);
void input_file_deinit(struct input_file *file);

/* Appends the contents of one or more gzip members. */
bool gzip_unpack(struct cursor packed, struct buffer *out, struct error *error);
