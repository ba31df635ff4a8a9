#pragma once

#include <perfmon/pfmlib_perf_event.h>

#include "common/lazy/library.h"

#define pfm_get_os_event_encoding LAZY("pfm", pfm_get_os_event_encoding)
#define pfm_initialize LAZY("pfm", pfm_initialize)
#define pfm_strerror LAZY("pfm", pfm_strerror)
