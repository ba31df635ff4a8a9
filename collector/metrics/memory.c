#include "collector/metrics/pass.h"

#define NO_MEMINFO "/proc/meminfo cannot be read"
#define KIB 1024

enum {
    USED,
    AVAILABLE,
    CACHE,
    DIRTY,
    SWAP
};

static const struct system_metric metrics[] = {
    [USED] = {"memory.used", "Memory used", SYSTEM_UNIT_BYTES, .absence = NO_MEMINFO},
    [AVAILABLE] = {"memory.available", "Memory available", SYSTEM_UNIT_BYTES,
                   .absence = NO_MEMINFO},
    [CACHE] = {"memory.cache", "Page cache", SYSTEM_UNIT_BYTES, .absence = NO_MEMINFO},
    [DIRTY] = {"memory.dirty", "Dirty pages", SYSTEM_UNIT_BYTES, .absence = NO_MEMINFO},
    [SWAP] = {"memory.swap", "Swap used", SYSTEM_UNIT_BYTES, .absence = "there is no swap space"},
    {0},
};

static void read_memory(UNUSED void *state, struct metric_pass *pass)
{
    const char *text = pass_file(pass, "/proc/meminfo");
    double available = number_after(text, "\nMemAvailable:");
    double swap = number_after(text, "\nSwapTotal:");
    pass_add(pass, &metrics[USED], "", (number_after(text, "MemTotal:") - available) * KIB);
    pass_add(pass, &metrics[AVAILABLE], "", available * KIB);
    pass_add(pass, &metrics[CACHE], "",
             (number_after(text, "\nCached:") + number_after(text, "\nBuffers:")) * KIB);
    pass_add(pass, &metrics[DIRTY], "", number_after(text, "\nDirty:") * KIB);
    if (swap > 0)
        pass_add(pass, &metrics[SWAP], "", (swap - number_after(text, "\nSwapFree:")) * KIB);
}

const struct metric_source memory_metrics = {.metrics = metrics, .read = read_memory};
