#pragma once

#include "collector/container/container.h"
#include "common/error.h"

/*
 * The one running container with this name, or else whose id starts so, and its oldest process. No
 * match and several matches are usage errors.
 */
bool container_search(const char *wanted, struct container *container, pid_t *pid,
                      struct error *error);

/* Each running container. `name` is NULL if none can be read, and otherwise any bytes. */
typedef void container_visitor(void *context, const struct container *container, const char *name);
void container_visit_all(container_visitor *visit, void *context);
