/* /proc tells a blocked thread's sp and pc, but not the frame pointer that some frames need. */
#pragma once

#include "collector/hotspot/blockers.h"
#include "collector/process/process.h"
#include "collector/unwind/instruction_x86_64.h"
#include "collector/waits/binary_symbols.h"

enum {
    MAX_FRAME_SIZE = 256 << 10
};

struct frame_pointer_search {
    struct process *process;
    struct binary_symbols *symbols;
    struct decoder *decoder;
    const struct blocker *blocker;
};

/*
 * Sets it in the sample's registers, if the stack needs it and it can be worked out. Returns the
 * SAMPLE_BITs that this earns.
 */
uint32_t frame_pointer_recover(const struct frame_pointer_search *search,
                               struct raw_sample *sample);
