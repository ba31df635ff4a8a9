#include "collector/metrics/nvml.h"

#include <dlfcn.h>
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

#include "common/alloc.h"

/* What we use of NVML's interface, so that building needs no header of NVIDIA's. */
enum {
    NVML_SUCCESS = 0,
    NVML_CLOCK_GRAPHICS = 0,
    NVML_VERSION_SHIFT = 24,
};

struct nvml_utilization {
    unsigned gpu, memory;
};

/* Here `used` includes what the driver reserves; nvidia-smi shows that of version 2. */
struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct nvml {
    int (*shutdown)(void);
    int (*get_count)(unsigned *count);
    int (*get_device)(unsigned index, void **device);
    /* Any of these may be NULL. */
    int (*get_utilization)(void *device, struct nvml_utilization *utilization);
    int (*get_memory)(void *device, struct nvml_memory *memory);
    int (*get_memory_v2)(void *device, struct nvml_memory_v2 *memory);
    int (*get_clock)(void *device, int clock, unsigned *megahertz);
};

/* The library may start threads, and those must not take the signals that prof waits for. */
static bool initialise(int (*init)(void))
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int status = init();
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return status == NVML_SUCCESS;
}

struct nvml *nvml_create(void)
{
    /* Never closed, since such threads may outlive the shutdown. */
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return NULL;
    struct nvml nvml = {
        .shutdown = dlsym(library, "nvmlShutdown"),
        .get_count = dlsym(library, "nvmlDeviceGetCount_v2"),
        .get_device = dlsym(library, "nvmlDeviceGetHandleByIndex_v2"),
        .get_utilization = dlsym(library, "nvmlDeviceGetUtilizationRates"),
        .get_memory = dlsym(library, "nvmlDeviceGetMemoryInfo"),
        .get_memory_v2 = dlsym(library, "nvmlDeviceGetMemoryInfo_v2"),
        .get_clock = dlsym(library, "nvmlDeviceGetClockInfo"),
    };
    int (*init)(void) = dlsym(library, "nvmlInit_v2");
    if (!init || !nvml.shutdown || !nvml.get_count || !nvml.get_device || !initialise(init))
        return NULL;
    return alloc_copy(&nvml, sizeof(nvml));
}

void nvml_destroy(struct nvml *nvml)
{
    nvml->shutdown();
    free(nvml);
}

unsigned nvml_device_count(const struct nvml *nvml)
{
    unsigned count;
    return nvml->get_count(&count) == NVML_SUCCESS ? count : 0;
}

static double used_memory(const struct nvml *nvml, void *device)
{
    struct nvml_memory_v2 newer = {.version = sizeof(newer) | 2u << NVML_VERSION_SHIFT};
    if (nvml->get_memory_v2 && nvml->get_memory_v2(device, &newer) == NVML_SUCCESS)
        return (double)newer.used;
    struct nvml_memory older;
    if (nvml->get_memory && nvml->get_memory(device, &older) == NVML_SUCCESS)
        return (double)older.used;
    return NAN;
}

struct gpu_figures nvml_read(const struct nvml *nvml, unsigned index)
{
    struct gpu_figures figures = {NAN, NAN, NAN};
    void *device;
    if (nvml->get_device(index, &device) != NVML_SUCCESS)
        return figures;
    struct nvml_utilization utilization;
    if (nvml->get_utilization && nvml->get_utilization(device, &utilization) == NVML_SUCCESS)
        figures.use_percent = utilization.gpu;
    unsigned megahertz;
    if (nvml->get_clock && nvml->get_clock(device, NVML_CLOCK_GRAPHICS, &megahertz) == NVML_SUCCESS)
        figures.frequency_hz = megahertz * 1e6;
    figures.memory_bytes = used_memory(nvml, device);
    return figures;
}
