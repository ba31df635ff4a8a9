/* A target that we start. It inherits all that it would have had without us. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

struct child_plan {
    const char *program; /* a path */
    char *const *arguments;
    const char *working_dir; /* or NULL */
    char *const *variables;  /* `NAME=VALUE`s to set, NULL-terminated */
};

struct child {
    pid_t pid;
    int gate; /* until it is released */
};

/* Finds a program as the shell would, after changing to `working_dir`. The caller frees the path.
 */
char *child_find_program(const char *name, const char *working_dir, struct error *error);

/* Forks. Call it before changing signals or limits, and before starting a thread. */
bool child_init(struct child *child, const struct child_plan *plan, struct error *error);
/* One more `NAME=VALUE`, until it is released. */
void child_add_variable(struct child *child, const char *setting);
/* The same for a list with colons, which keeps what it had after `value`. */
void child_prepend_to_variable(struct child *child, const char *name, const char *value);
/* Lets it exec, and waits until it has. On failure it is gone. */
bool child_release(struct child *child, const char *name, struct error *error);
/* Ends one that was never released. */
void child_abandon(struct child *child);

/* Leaves it a zombie, so that its pid and its CPU time stay. */
bool child_has_ended(const struct child *child);
/* Returns the wait status. */
int child_reap(struct child *child);
