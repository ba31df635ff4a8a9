/* `-collect`, for an action that runs it beside its own work. */
#pragma once

#include <stdint.h>

#include "cli/arguments.h"

struct collect_host {
    uint64_t more_ring_buffer_ns;
    /* These must not block for long. `ended` comes before the summary, even if it never started. */
    void (*started)(void *context, const char *result_dir);
    void (*ended)(void *context);
    void *context;
};

/* As action_collect.run(). `host` may be NULL. */
bool collect_run(const struct arguments *arguments, const struct collect_host *host,
                 int *exit_status, struct error *error);
