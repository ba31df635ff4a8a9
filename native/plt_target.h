/* Which function a PLT entry leads to. */
#pragma once

#include "common/buffer.h"
#include "native/symbol_index.h"

/* Appends the symbol that the loader binds the GOT entry at `slot_vaddr` to. */
bool plt_target_name(struct elf_image *image, const struct symbol_index *symbols,
                     uint64_t slot_vaddr, struct buffer *name);
