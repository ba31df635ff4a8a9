/* The files that a process's runtime writes for profilers, in folders that anyone may write to. */
#pragma once

#include <sys/types.h>

#include "common/buffer.h"
#include "common/cursor.h"

#define PERF_MAP_FOLDER "/tmp"
#define PERF_MAP_PATH PERF_MAP_FOLDER "/perf-%d.map"
#define DOTNET_DUMP_PATH PERF_MAP_FOLDER "/jit-%d.dump"

/* Where a process's files are, and whose they must be. */
struct jit_home {
    bool is_known; /* or else the process had gone, and is taken to have been like us */
    int root_fd;
    pid_t inner_pid;
    uid_t uid;
    uint64_t start_unix_ns;
};

/* `start_ns`, on the monotonic clock, stands in for what a process that has gone cannot tell. */
void jit_home_init(struct jit_home *home, pid_t pid, uint64_t start_ns);
void jit_home_deinit(struct jit_home *home);

/* Only a regular file, and no link, of its user or root, written since it started; or -1. */
int jit_home_open(const struct jit_home *home, const char *path);
/* Only such a file, and only if it was also created since then. */
void jit_home_remove(const struct jit_home *home, const char *path);

struct jit_file {
    int fd; /* or -1 */
    uint64_t offset;
    struct buffer unparsed;
};

void jit_file_deinit(struct jit_file *file);

/* Returns how many of the bytes it is done with. It gets the rest again, with what follows. */
typedef size_t jit_parser(void *context, struct cursor bytes);
/* Parses what the file has grown by, up to a limit for one call. */
void jit_file_read(struct jit_file *file, jit_parser *parse, void *context);
