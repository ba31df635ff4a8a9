/* Why the agent cannot do what its options ask, in one line. */
#pragma once

#include <stdbool.h>

struct problem {
    bool is_usage; /* a malformed option */
    char text[2048];
};

/* Both return false. */
bool problem_set(struct problem *problem, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
bool problem_usage(struct problem *problem, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
