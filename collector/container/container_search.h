#pragma once

#include "collector/container/container.h"
#include "common/error.h"

/*
 * The one running container with this name, or else whose id starts so, and its oldest process. No
 * match and several matches are usage errors.
 */
bool container_search(const char *wanted, struct container *container, pid_t *pid,
                      struct error *error);
