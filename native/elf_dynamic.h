/* Where the dynamic loader's tables are, by PT_DYNAMIC, which needs no section headers. */
#pragma once

#include "native/elf_file.h"

/* A table that is missing has vaddr 0. */
struct elf_dynamic {
    uint64_t symbols_vaddr;
    uint64_t strings_vaddr;
    uint64_t strings_size;
    uint64_t hash_vaddr;
    uint64_t gnu_hash_vaddr;
    uint64_t plt_relocations_vaddr;
    uint64_t plt_relocations_size;
    uint64_t relocations_vaddr; /* without the leading run of relative ones */
    uint64_t relocations_size;
};

bool elf_dynamic_read(struct elf_image *image, struct elf_dynamic *dynamic);
size_t elf_dynamic_symbol_count(struct elf_image *image, const struct elf_dynamic *dynamic);
/* Appends the name of the symbol at `index`. */
bool elf_dynamic_symbol(struct elf_image *image, const struct elf_dynamic *dynamic, size_t index,
                        Elf64_Sym *symbol, struct buffer *name);
/* Finds a defined symbol through the GNU hash table, which must be there. */
bool elf_dynamic_find(struct elf_image *image, const struct elf_dynamic *dynamic, const char *name,
                      Elf64_Sym *symbol);
