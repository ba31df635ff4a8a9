/* Stands in for libnvidia-ml.so.1. GPU 1 does not tell its use, and GPU 2 has fallen off the bus.
 */
#include <stdint.h>

enum {
    SUCCESS = 0,
    UNINITIALIZED = 1,
    NOT_SUPPORTED = 3,
    DRIVER_NOT_LOADED = 9,
    GPU_IS_LOST = 15,
    VERSION_MISMATCH = 25,
};

static unsigned indices[] = {0, 1};
static int count;

int nvmlInit_v2(void)
{
#ifdef NO_DRIVER
    return DRIVER_NOT_LOADED;
#endif
    count = 3;
    return SUCCESS;
}

int nvmlShutdown(void)
{
    count = 0;
    return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *out)
{
    *out = count;
    return count ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, unsigned **device)
{
    if (index > 1)
        return GPU_IS_LOST;
    *device = &indices[index];
    return SUCCESS;
}

int nvmlDeviceGetUtilizationRates(const unsigned *device, unsigned *gpu_and_memory)
{
    gpu_and_memory[0] = 42;
    gpu_and_memory[1] = 7;
    return *device ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetMemoryInfo(const unsigned *device, uint64_t *total_free_used)
{
    total_free_used[2] = 3000 + *device;
    return SUCCESS;
}

#ifndef OLD_DRIVER
int nvmlDeviceGetMemoryInfo_v2(const unsigned *device, uint64_t *version_total_reserved_free_used)
{
    version_total_reserved_free_used[4] = 2000 + *device;
    return (uint32_t)version_total_reserved_free_used[0] == 0x02000028 ? SUCCESS : VERSION_MISMATCH;
}

int nvmlDeviceGetClockInfo(const unsigned *device, int clock, unsigned *megahertz)
{
    *megahertz = 1400 + *device;
    return clock == 0 ? SUCCESS : NOT_SUPPORTED;
}
#endif
