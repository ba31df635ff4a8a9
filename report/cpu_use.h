/* Whether a stack does the program's work, waits busily, or does a parallel runtime's own work. */
#pragma once

#include "result/reader.h"

enum cpu_use {
    USE_EFFECTIVE,
    USE_SPIN,
    USE_OVERHEAD,
    USE_COUNT,

    USE_IN_MPI = 4, /* a bit that goes with any of them */
};

static inline enum cpu_use cpu_use_kind(unsigned use)
{
    return use & ~USE_IN_MPI;
}

/* By stack: an enum cpu_use, perhaps with USE_IN_MPI. Free it. */
uint8_t *cpu_use_find(const struct result *result);
