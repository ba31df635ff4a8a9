#include "native/elf_symbols.h"

#include "common/cleanup.h"
#include "common/text.h"
#include "native/elf_dynamic.h"
#include "native/elf_sections.h"

void elf_symbols_deinit(struct elf_symbols *symbols)
{
    buffer_deinit(&symbols->entries);
    buffer_deinit(&symbols->strings);
    *symbols = (struct elf_symbols){0};
}

static bool finish_loading(struct elf_symbols *symbols, bool loaded)
{
    if (loaded)
        symbols->strings.data[symbols->strings.size - 1] = '\0';
    else
        elf_symbols_deinit(symbols);
    return loaded;
}

bool elf_symbols_load_symtab(struct elf_symbols *symbols, struct elf_image *image)
{
    Elf64_Shdr entries, strings;
    return finish_loading(
        symbols, elf_sections_header(image, ".symtab", &entries) && entries.sh_type == SHT_SYMTAB &&
                     elf_sections_header_at(image, entries.sh_link, &strings) &&
                     strings.sh_type == SHT_STRTAB &&
                     elf_file_load(image, entries.sh_offset, entries.sh_size, &symbols->entries) &&
                     elf_file_load(image, strings.sh_offset, strings.sh_size, &symbols->strings));
}

bool elf_symbols_load_dynsym(struct elf_symbols *symbols, struct elf_image *image)
{
    struct elf_dynamic dynamic;
    if (!elf_dynamic_read(image, &dynamic))
        return false;
    size_t size = elf_dynamic_symbol_count(image, &dynamic) * sizeof(Elf64_Sym);
    return finish_loading(
        symbols, elf_file_load_vaddr(image, dynamic.symbols_vaddr, size, &symbols->entries) &&
                     elf_file_load_vaddr(image, dynamic.strings_vaddr, dynamic.strings_size,
                                         &symbols->strings));
}

static bool has_address(const Elf64_Sym *symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
           (type == STT_FUNC || type == STT_OBJECT || type == STT_NOTYPE || type == STT_GNU_IFUNC);
}

static bool scan(const struct elf_symbols *symbols, const char *name, uint64_t *vaddr)
{
    for (size_t i = 0; i < elf_symbols_count(symbols); i++) {
        const Elf64_Sym *symbol = elf_symbols_at(symbols, i);
        if (has_address(symbol) && text_equals(elf_symbols_name(symbols, symbol), name)) {
            *vaddr = symbol->st_value;
            return true;
        }
    }
    return false;
}

bool elf_image_find_export(struct elf_image *image, const char *name, uint64_t *vaddr)
{
    struct elf_dynamic dynamic;
    if (!elf_dynamic_read(image, &dynamic))
        return false;
    if (!dynamic.gnu_hash_vaddr) {
        CLEANUP(elf_symbols_deinit) struct elf_symbols symbols = {0};
        return elf_symbols_load_dynsym(&symbols, image) && scan(&symbols, name, vaddr);
    }
    Elf64_Sym symbol;
    if (!elf_dynamic_find(image, &dynamic, name, &symbol) || !has_address(&symbol))
        return false;
    *vaddr = symbol.st_value;
    return true;
}

bool elf_image_find_symbol(struct elf_image *image, const char *name, uint64_t *vaddr)
{
    CLEANUP(elf_symbols_deinit) struct elf_symbols symbols = {0};
    return elf_image_find_export(image, name, vaddr) ||
           (elf_symbols_load_symtab(&symbols, image) && scan(&symbols, name, vaddr));
}

bool elf_image_imports_any(struct elf_image *image, const char *const *names)
{
    CLEANUP(elf_symbols_deinit) struct elf_symbols symbols = {0};
    if (!elf_symbols_load_dynsym(&symbols, image))
        return false;
    for (size_t i = 0; i < elf_symbols_count(&symbols); i++) {
        const Elf64_Sym *symbol = elf_symbols_at(&symbols, i);
        for (const char *const *name = names; symbol->st_shndx == SHN_UNDEF && *name; name++)
            if (strcmp(elf_symbols_name(&symbols, symbol), *name) == 0)
                return true;
    }
    return false;
}
