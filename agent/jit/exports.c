/*
 * libprofjit.so, which INTEL_JIT_PROFILER64 names. ITT's static part looks these two names up in
 * it. They are too common for the agent to export: when preloaded, it would take the place of a
 * program's own functions.
 */
#include "agent/api/jit_entry.h"

EXPORT unsigned Initialize(void);
EXPORT int NotifyEvent(unsigned event, void *data);

unsigned Initialize(void)
{
    return prof_api_jit_is_heard();
}

int NotifyEvent(unsigned event, void *data)
{
    return prof_api_jit_notify(event, data);
}
