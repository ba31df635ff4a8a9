/* Copies a function out of an ELF image. */
#pragma once

#include "native/code_copy.h"
#include "native/symbolizer.h"

/* Of the function at `vaddr`. NULL if its bounds are unknown, or it is too large. */
struct code_copy *code_copy_from_image(struct elf_image *image, struct symbolizer *symbolizer,
                                       uint64_t vaddr);
