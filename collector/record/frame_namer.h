/* Gives unwound frames their names and their place in a result. Runs on the recorder's thread. */
#pragma once

#include "collector/code/binary.h"
#include "collector/code/frame.h"
#include "native/debug_folders.h"
#include "native/kernel_symbols.h"
#include "native/symbolizer.h"
#include "result/writer.h"

struct frame_namer;
struct frame_namer *frame_namer_create(void);
void frame_namer_destroy(struct frame_namer *namer);

/* Before the first stack. Borrows `folders`, which may be NULL. */
void frame_namer_search_also(struct frame_namer *namer, const struct debug_folders *folders);

/* Likewise. Without them, the first kernel frame has to wait until they are read. */
void frame_namer_adopt_kernel_symbols(struct frame_namer *namer, struct kernel_symbols *symbols);

/* Call whenever the ids of the writer, or the writer itself, are new. */
void frame_namer_begin_segment(struct frame_namer *namer, struct result_writer *writer);

enum {
    STACK_SLOTS = 256,
    MAX_SHARED_FRAMES = 1024,
};

/* A stack is `count` frames on top of the outermost ones of the last stack in its slot. */
struct stack_news {
    uint32_t count;
    uint16_t shared; /* 0 for the slot's first stack in a segment */
    uint16_t slot;
};

/* Returns the stack's id, and adds to `flags` if its leaf has no name. */
uint32_t frame_namer_add_stack(struct frame_namer *namer, const struct frame *frames,
                               struct stack_news news, uint32_t *flags);

/* How many different code names this segment has had. */
size_t frame_namer_name_count(const struct frame_namer *namer);

/* The module that the frames in this file have. */
uint32_t add_file_module(struct result_writer *writer, const char *path, const char *build_id);
/* For a binary that has been in a stack. Tells it from any other file. */
uint64_t binary_file_hash(const struct binary *binary);
/* Likewise. NULL if its contents cannot be had. */
struct symbolizer *binary_symbolizer(const struct binary *binary, struct elf_image **image);
void binary_names_destroy(struct binary_names *names);
