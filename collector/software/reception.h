/* Has a launched program preload the agent, and receives the sample memory of each that does. */
#pragma once

#include "collector/launch/child.h"
#include "collector/software/sample_link.h"

struct reception;

struct preload {
    const char *library;
    const char *path;     /* may be NULL */
    const char *variable; /* that invites it */
};

/* For a child that has not been released. `token` must last. */
struct reception *reception_create(struct child *child, const struct preload *preload,
                                   const char *token, const struct sample_plan *plan,
                                   struct error *error);
void reception_destroy(struct reception *reception);

/* The next to have come, with its process as we see it; or NULL. */
struct sample_link *reception_next(struct reception *reception, pid_t *pid);
