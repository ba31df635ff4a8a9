/* NVIDIA's GPUs by NVML, and AMD's and Intel's by the files of their DRM drivers. */
#include <fnmatch.h>
#include <math.h>

#include "collector/metrics/nvml.h"
#include "collector/metrics/pass.h"
#include "common/cleanup.h"
#include "common/text.h"

#define NO_GPU "neither NVML nor /sys/class/drm has a GPU that tells it"
#define MS_PER_S 1000

enum {
    USE,
    MEMORY,
    FREQUENCY
};

static const struct system_metric metrics[] = {
    [USE] = {"gpu.use", "GPU use", SYSTEM_UNIT_PERCENT, "GPU", .absence = NO_GPU},
    [MEMORY] = {"gpu.memory", "GPU memory", SYSTEM_UNIT_BYTES, "GPU", .absence = NO_GPU},
    [FREQUENCY] = {"gpu.frequency", "GPU frequency", SYSTEM_UNIT_HERTZ, "GPU", .absence = NO_GPU},
    {0},
};

struct gpu_state {
    struct nvml *nvml;
};

static void add_gpu(struct metric_pass *pass, const char *name, struct gpu_figures figures,
                    struct gpu_figures *totals)
{
    pass_add(pass, &metrics[USE], name, figures.use_percent);
    pass_add(pass, &metrics[MEMORY], name, figures.memory_bytes);
    pass_add(pass, &metrics[FREQUENCY], name, figures.frequency_hz);
    if (!totals)
        return;
    totals->use_percent = fmax(totals->use_percent, figures.use_percent);
    totals->frequency_hz = fmax(totals->frequency_hz, figures.frequency_hz);
    add_known(&totals->memory_bytes, figures.memory_bytes);
}

static double card_number(struct metric_pass *pass, const char *card, const char *file)
{
    return number_after(pass_file(pass, "/sys/class/drm/%s/%s", card, file), "");
}

/* i915 and xe tell how long the GPU slept, and the rest of the time counts as use. */
static double use_by_sleep(struct metric_pass *pass, const char *card)
{
    double slept_ms = card_number(pass, card, "device/tile0/gt0/gtidle/idle_residency_ms");
    if (isnan(slept_ms) && card_number(pass, card, "power/rc6_enable") > 0)
        slept_ms = card_number(pass, card, "power/rc6_residency_ms");
    return 100 - percent_of(pass_rate(pass, &metrics[USE], card, slept_ms), MS_PER_S);
}

static struct gpu_figures read_card(struct metric_pass *pass, const char *card)
{
    /* Reading the driver's files would wake it. */
    const char *power = pass_file(pass, "/sys/class/drm/%s/device/power/runtime_status", card);
    if (power && text_starts_with(power, "suspended"))
        return (struct gpu_figures){0, NAN, NAN};

    double use = card_number(pass, card, "device/gpu_busy_percent");
    double megahertz = card_number(pass, card, "gt_act_freq_mhz");
    if (isnan(megahertz))
        megahertz = card_number(pass, card, "device/tile0/gt0/freq0/act_freq");
    return (struct gpu_figures){
        .use_percent = isnan(use) ? use_by_sleep(pass, card) : use,
        .memory_bytes = card_number(pass, card, "device/mem_info_vram_used"),
        .frequency_hz = megahertz * 1e6,
    };
}

static void read_gpus(void *context, struct metric_pass *pass)
{
    struct gpu_state *state = context;
    struct gpu_figures totals = {NAN, NAN, NAN};
    if (pass->number == 1)
        state->nvml = nvml_create();
    for (unsigned i = 0, count = state->nvml ? nvml_device_count(state->nvml) : 0; i < count; i++) {
        AUTO_FREE char *name = string_format("nvidia%u", i);
        add_gpu(pass, name, nvml_read(state->nvml, i), &totals);
    }

    AUTO_FREE char *path = string_format("%s/sys/class/drm", pass->root);
    CLEANUP(closedirp) DIR *cards = opendir(path);
    /* The others are connectors, such as card0-DP-1, and render nodes. */
    for (const struct dirent *entry; cards && (entry = readdir(cards));)
        if (fnmatch("card+([0-9])", entry->d_name, FNM_EXTMATCH) == 0)
            add_gpu(pass, entry->d_name, read_card(pass, entry->d_name), &totals);
    add_gpu(pass, "", totals, NULL);
}

static void deinit(void *context)
{
    struct gpu_state *state = context;
    if (state->nvml)
        nvml_destroy(state->nvml);
}

const struct metric_source gpu_metrics = {metrics, sizeof(struct gpu_state), read_gpus, deinit};
