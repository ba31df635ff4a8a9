/* Finds the frame description entry (FDE) for an address, in .eh_frame and then .debug_frame. */
#pragma once

#include "common/cursor.h"
#include "native/elf_image.h"

struct frame_index;

/* An FDE with what it inherits from its CIE. The cursors live as long as the index. */
struct frame_entry {
    uint64_t start_vaddr;
    uint64_t end_vaddr;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_address_column;
    bool is_signal_frame;
    struct cursor initial_instructions;
    struct cursor instructions;
};

/* Borrows the image. Each section is read when it is first needed. */
struct frame_index *frame_index_create(struct elf_image *image);
void frame_index_destroy(struct frame_index *index);
/* Reads a separate debug file's .debug_frame at once, as a last resort. Borrows the file. */
void frame_index_add_debug_file(struct frame_index *index, struct elf_image *debug_file);

bool frame_index_find(struct frame_index *index, uint64_t vaddr, struct frame_entry *entry);
/* The highest address, at or before `vaddr`, at which an FDE starts; or 0. */
uint64_t frame_index_previous_start(struct frame_index *index, uint64_t vaddr);
