/* Names the addresses of the kernel that made a recording, which may have been moved since. */
#pragma once

#include "collector/code/address_space.h"
#include "collector/perf_data/perf_file.h"
#include "native/kernel_symbols.h"
#include "result/import.h"

struct recorded_kernel {
    struct import *import;
    /* Its own code, without modules: as recorded, with the address of one symbol. */
    uint64_t start, end, anchor_address;
    char anchor_name[32];
    char build_id[BUILD_ID_TEXT_SIZE];

    bool is_loaded;
    struct kernel_symbols *symbols; /* NULL if there are none of this kernel */
    uint64_t shift;                 /* from a recorded address to one of `symbols` */
    struct map frames;
};

void recorded_kernel_deinit(struct recorded_kernel *kernel);

/* Takes any mapping in the kernel. `build_id` is "" unless the record itself has one. */
void recorded_kernel_map(struct recorded_kernel *kernel, const struct perf_file *file,
                         const struct mapping_event *mapping, const char *build_id);
/* Adds a frame, and sets the flags that hold if it stays the leaf. */
void recorded_kernel_push(struct recorded_kernel *kernel, struct imported_stack *stack,
                          uint64_t address);
