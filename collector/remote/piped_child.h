/* A program whose standard streams are pipes to us. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

struct piped_child {
    pid_t pid;
    int in, out, err; /* our ends, or -1 */
};

#define NO_PIPED_CHILD ((struct piped_child){0, -1, -1, -1})

enum piped_child_flag {
    PIPES_STDERR = 1,    /* otherwise it shares ours */
    IGNORES_TERMINAL = 2 /* it lives through Ctrl-C and a hang-up */
};

/* Finds the program in PATH. Its signals are as in a new process, whatever ours are. */
bool piped_child_init(struct piped_child *child, char *const *arguments, unsigned flags,
                      struct error *error);
/* Closes the pipes, and does not wait. */
void piped_child_deinit(struct piped_child *child);
