#pragma once

#include <sys/types.h>

#include "common/error.h"

/*
 * Whether a process can spare the few threads and descriptors that attaching takes. A JVM that
 * cannot start its listener's thread exits, and one that cannot accept a connection stops
 * listening.
 */
bool headroom_check(pid_t pid, uid_t real_uid, struct error *error);
