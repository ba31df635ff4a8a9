/* NVIDIA's GPUs, through the library that comes with their driver. */
#pragma once

/* NAN for what a GPU does not tell. */
struct gpu_figures {
    double use_percent;
    double memory_bytes;
    double frequency_hz;
};

struct nvml;

/* NULL if there is no such library, or it finds no driver. */
struct nvml *nvml_create(void);
void nvml_destroy(struct nvml *nvml);

unsigned nvml_device_count(const struct nvml *nvml);
struct gpu_figures nvml_read(const struct nvml *nvml, unsigned index);
