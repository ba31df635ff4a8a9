/* Copies a function out of an ELF image. */
#pragma once

#include "native/code_copy.h"
#include "native/symbolizer.h"

/* Of the function at `vaddr`. NULL if its bounds are unknown, or it is too large. */
struct code_copy *code_copy_from_image(struct elf_image *image, struct symbolizer *symbolizer,
                                       uint64_t vaddr);

/* The same in two steps. The second, which adds places and calls, takes nearly all the time. */
struct code_copy *code_copy_bytes_from_image(struct elf_image *image, struct symbolizer *symbolizer,
                                             uint64_t vaddr);
void code_copy_add_names(struct code_copy *copy, struct elf_image *image,
                         struct symbolizer *symbolizer);
