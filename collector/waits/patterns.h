/* The functions that tell why a thread waits. All are matched by how their names begin. */
#pragma once

#include <stdbool.h>

#include "result/model.h"

struct wait_pattern {
    const char *prefix;
    enum wait_kind kind;
    const char *label; /* what kind of object; or NULL */
};

/* Each is NULL if none matches. */
const struct wait_pattern *pattern_of_java_method(const char *name);
const struct wait_pattern *pattern_of_symbol(const char *symbol);

/* Whether the method only waits on behalf of its caller, which then says more. */
bool java_method_is_plumbing(const char *name);
