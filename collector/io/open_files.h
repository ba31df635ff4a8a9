/*
 * What a target's descriptor meant at a moment in the recent past. /proc tells only what it means
 * now, which holds for a past call only if no close of it began in between.
 */
#pragma once

#include "collector/record/recorder.h"
#include "collector/waits/descriptor_names.h"

#define CLOSED_FILE_NAME "[closed before it was named]"

struct open_files {
    /* Reports, by the functions below, every close that has begun by now. */
    void (*take_closes)(void *context);
    void *context;
    /* The rest starts as zeroes. */
    struct map processes;
    struct descriptor_names names;
    uint64_t doubt_until_ns;
};

void open_files_deinit(struct open_files *files);

/* `fd` may be ALL_DESCRIPTORS. Closes come in any order, but before the calls that follow them. */
void open_files_on_close(struct open_files *files, pid_t pid, int fd, uint64_t time_ns);
/* Any descriptor may have been closed between the two times. */
void open_files_on_lost_closes(struct open_files *files, uint64_t from_ns, uint64_t to_ns);

struct file_name {
    const char *text; /* lasts until the next call */
    uint64_t hash;
};

/* The name, or CLOSED_FILE_NAME. */
struct file_name open_files_name(struct open_files *files, const struct subject *thread, int fd,
                                 uint64_t time_ns);
/* Forgets closed descriptors and ended processes. All calls before this time have been named. */
void open_files_sweep(struct open_files *files, uint64_t before_ns);
