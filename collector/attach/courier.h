/*
 * The courier is a process that speaks HotSpot's attach protocol for us. It takes on the JVM's
 * user, since JDK 8 talks to nobody else and since its files must be that user's. It outlives us
 * if need be, so that a trigger file is neither removed too early nor left behind when we are
 * killed. It is forked from a process with threads, so it makes only plain system calls.
 */
#pragma once

#include <sys/types.h>

#include "common/array.h"
#include "common/buffer.h"
#include "common/error.h"

enum {
    COURIER_NAME_SIZE = 96
};

struct courier_plan {
    pid_t pid;
    int pidfd; /* -1 where the kernel has none */
    uid_t uid; /* effective, as we see it */
    gid_t gid;
    ARRAY(gid_t) groups;

    /* The JVM's folders. */
    int root_fd, tmp_fd, cwd_fd;

    /* Names in its /tmp. */
    char socket_name[COURIER_NAME_SIZE];
    char trigger_name[COURIER_NAME_SIZE];
    char copy_name[COURIER_NAME_SIZE];

    bool may_signal;
    bool has_listener;
    const char *agent_path; /* absolute, if it leads to the same file in the JVM's root; or NULL */
    int held_copy;          /* the JVM's descriptor of a copy that it has loaded, or -1 */
    struct buffer agent;    /* the contents, for a copy */
    char options[COURIER_NAME_SIZE];
};

enum courier_outcome {
    COURIER_ANSWERED,
    COURIER_WRONG_USER,
    COURIER_NO_COPY,
    COURIER_NO_EXECUTION,
    COURIER_NO_SOCKET, /* and the plan allows no signal */
    COURIER_FOREIGN_SOCKET,
    COURIER_NO_TRIGGER,
    COURIER_FOREIGN_TRIGGER,
    COURIER_NO_SIGNAL,
    COURIER_NO_ANSWER,
};

struct courier_report {
    enum courier_outcome outcome;
    int system_code;
    char answer[512]; /* the start of it; untrusted */
};

/* Returns a pipe that yields one report, or -1. Closing it calls off a request not yet sent. */
int courier_start(const struct courier_plan *plan, struct error *error);
