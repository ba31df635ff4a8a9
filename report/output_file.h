/*
 * Where a report goes. A regular file is replaced whole or not at all; stdout, devices and pipes
 * are written in place. A reader that closes its pipe early is no failure.
 */
#pragma once

#include <signal.h>

#include "common/error.h"
#include "report/sink.h"

struct output_file {
    struct sink sink;
    const char *name;
    char *temporary_path; /* NULL if written in place */
    char *final_path;
    sigset_t previous_mask;
};

/* `path` is NULL for stdout. Unless it fails, output_file_deinit() must follow. */
bool output_file_init(struct output_file *file, const char *path, struct error *error);
bool output_file_commit(struct output_file *file, struct error *error);
/* Discards a replacement that was not committed. */
void output_file_deinit(struct output_file *file);
