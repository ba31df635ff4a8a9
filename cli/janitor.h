/* Removes a result that is being made if prof dies meanwhile, whatever the signal. */
#pragma once

#include <sys/types.h>

struct janitor {
    pid_t pid; /* 0 if no process could be started, and then a death leaves the result */
    int lifeline;
};

/* Call before any thread is started. */
struct janitor janitor_start(const char *result_dir);
/* From here on the result stays. */
void janitor_dismiss(struct janitor *janitor);
