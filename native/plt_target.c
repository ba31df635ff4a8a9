#include "native/plt_target.h"

#include "common/cleanup.h"
#include "native/elf_dynamic.h"
#include "native/elf_sections.h"

enum {
    RELOCATIONS_PER_READ = 1024
};

static bool find_relocation(struct elf_image *image, uint64_t table_vaddr, uint64_t table_size,
                            uint64_t slot_vaddr, Elf64_Rela *found)
{
    Elf64_Rela block[RELOCATIONS_PER_READ];
    for (uint64_t done = 0; done < MIN(table_size, ELF_TABLE_LIMIT); done += sizeof(block)) {
        size_t size =
            elf_image_read(image, table_vaddr + done, block, MIN(sizeof(block), table_size - done));
        for (size_t i = 0; i < size / sizeof(*block); i++) {
            *found = block[i];
            if (found->r_offset == slot_vaddr)
                return true;
        }
        if (size < sizeof(block))
            break;
    }
    return false;
}

/* A static executable has no PT_DYNAMIC, but still binds its indirect functions at start. */
static bool find_static_relocation(struct elf_image *image, uint64_t slot_vaddr, Elf64_Rela *found)
{
    Elf64_Shdr section;
    return (elf_sections_header(image, ".rela.plt", &section) ||
            elf_sections_header(image, ".rela.dyn", &section)) &&
           find_relocation(image, section.sh_addr, section.sh_size, slot_vaddr, found);
}

bool plt_target_name(struct elf_image *image, const struct symbol_index *symbols,
                     uint64_t slot_vaddr, struct buffer *name)
{
    struct elf_dynamic dynamic;
    Elf64_Rela relocation;
    bool is_dynamic = elf_dynamic_read(image, &dynamic);
    bool found = is_dynamic
                     ? find_relocation(image, dynamic.plt_relocations_vaddr,
                                       dynamic.plt_relocations_size, slot_vaddr, &relocation) ||
                           find_relocation(image, dynamic.relocations_vaddr,
                                           dynamic.relocations_size, slot_vaddr, &relocation)
                     : find_static_relocation(image, slot_vaddr, &relocation);
    if (!found)
        return false;

    if (ELF64_R_TYPE(relocation.r_info) == R_X86_64_IRELATIVE) {
        struct symbol resolver;
        if (!symbol_index_find(symbols, relocation.r_addend, &resolver))
            return false;
        buffer_append_text(name, resolver.name);
        return true;
    }
    Elf64_Sym symbol;
    return is_dynamic &&
           elf_dynamic_symbol(image, &dynamic, ELF64_R_SYM(relocation.r_info), &symbol, name) &&
           symbol.st_name != 0;
}
