/* Where a JIT that calls iJIT_NotifyEvent() enters the agent, by way of libprofjit.so. */
#pragma once

#include <stdbool.h>

#include "agent/libc_support.h"

EXPORT bool prof_api_jit_is_heard(void);
/* True if the event was passed on. */
EXPORT bool prof_api_jit_notify(unsigned event, const void *data);
