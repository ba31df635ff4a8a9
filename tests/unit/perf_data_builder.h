#pragma once

#include "common/buffer.h"

/* perf.data as written to a pipe: a process that maps a file, forks, and has call chains. */
struct buffer small_perf_data(void);
