/* What a target's file descriptors lead to, in words that are the same for every use of a thing. */
#pragma once

#include <sys/types.h>

#include "common/map.h"

/* All zeroes is empty. */
struct descriptor_names {
    struct map sockets; /* by inode */
    uint64_t next_listing_ns;
};

void descriptor_names_deinit(struct descriptor_names *names);

/*
 * A path, `pipe`, `epoll`, `tcp to 10.0.0.7:5432`, `tcp from 10.0.0.9 to port 8080`,
 * `tcp port 8080`, `unix /run/app.sock`, or just `socket`. NULL if it is not open. Free it.
 * `tid` is any living thread of the process.
 */
char *descriptor_name(struct descriptor_names *names, pid_t tid, int fd);
