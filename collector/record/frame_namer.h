/* Gives unwound frames their names and their place in a result. Runs on the recorder's thread. */
#pragma once

#include "collector/code/binary.h"
#include "collector/code/frame.h"
#include "native/debug_folders.h"
#include "native/symbolizer.h"
#include "result/writer.h"

struct frame_namer;
struct frame_namer *frame_namer_create(void);
void frame_namer_destroy(struct frame_namer *namer);

/* Before the first stack. Borrows `folders`, which may be NULL. */
void frame_namer_search_also(struct frame_namer *namer, const struct debug_folders *folders);

/* Has the names of the kernel read meanwhile, so that its first frame need not wait. */
void frame_namer_expect_kernel(struct frame_namer *namer);

/* Call whenever the ids of the writer, or the writer itself, are new. */
void frame_namer_begin_segment(struct frame_namer *namer, struct result_writer *writer);

/* Returns the stack's id, and adds to `flags` if its leaf has no name. */
uint32_t frame_namer_add_stack(struct frame_namer *namer, uint32_t thread,
                               const struct frame *frames, size_t count, uint32_t *flags);
/* Call when names or binaries of earlier frames have been freed. */
void frame_namer_forget_frames(struct frame_namer *namer);

/* How many different code names this segment has had. */
size_t frame_namer_name_count(const struct frame_namer *namer);

/* The module that the frames in this file have. */
uint32_t add_file_module(struct result_writer *writer, const char *path, const char *build_id);
/* For a binary that has been in a stack. NULL if its contents cannot be had. */
struct symbolizer *binary_symbolizer(const struct binary *binary, struct elf_image **image);
void binary_names_destroy(struct binary_names *names);
