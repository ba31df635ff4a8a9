#pragma once

#include "common/text.h"

#define LOOP_PREFIX "[Loop"
#define FUNCTION_NO_LOOP "[Outside any loop]"

static inline bool is_loop_name(const char *name)
{
    return text_starts_with(name, LOOP_PREFIX);
}

/* For a loop, its function's name and a closing bracket. Any other name is returned as it is. */
static inline const char *name_outside_loop(const char *name)
{
    const char *in = is_loop_name(name) ? strstr(name, " in ") : NULL;
    return in ? in + strlen(" in ") : name;
}
