/* A private copy of one ELF symbol table. All zeroes is empty. */
#pragma once

#include "native/elf_file.h"

struct elf_symbols {
    struct buffer entries;
    struct buffer strings;
};

bool elf_symbols_load_symtab(struct elf_symbols *symbols, struct elf_image *image);
bool elf_symbols_load_dynsym(struct elf_symbols *symbols, struct elf_image *image);
void elf_symbols_deinit(struct elf_symbols *symbols);

static inline size_t elf_symbols_count(const struct elf_symbols *symbols)
{
    return symbols->entries.size / sizeof(Elf64_Sym);
}

static inline const Elf64_Sym *elf_symbols_at(const struct elf_symbols *symbols, size_t index)
{
    return (const Elf64_Sym *)symbols->entries.data + index;
}

static inline const char *elf_symbols_name(const struct elf_symbols *symbols,
                                           const Elf64_Sym *symbol)
{
    return symbol->st_name < symbols->strings.size
               ? (const char *)symbols->strings.data + symbol->st_name
               : "";
}
