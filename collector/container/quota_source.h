/* Records the CPU quota of a process's cgroup, and how much the kernel held it back. */
#pragma once

#include "collector/source.h"

/* NULL if there is no quota. */
struct source *quota_source_create(pid_t pid);
