/* An image's function symbols, by address. */
#pragma once

#include "native/frame_index.h"

struct symbol_index;

struct symbol {
    const char *name; /* as in the file; it lives as long as the index */
    uint64_t start_vaddr;
    uint64_t end_vaddr; /* 0 for a label, which has no size */
};

/* Borrows `image` and `frames`. `debug_file` may be NULL, and is not used after this call. */
struct symbol_index *symbol_index_create(struct elf_image *image, struct elf_image *debug_file,
                                         struct frame_index *frames);
void symbol_index_destroy(struct symbol_index *index);

/* Finds the symbol that covers `vaddr`, under the best known of its names. */
bool symbol_index_find(const struct symbol_index *index, uint64_t vaddr, struct symbol *symbol);
