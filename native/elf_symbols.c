#include "native/elf_symbols.h"

#include "common/cleanup.h"
#include "common/text.h"
#include "native/elf_dynamic.h"
#include "native/elf_sections.h"
#include "native/range_index.h"

enum {
    WINDOW_SIZE = 2048 * sizeof(Elf64_Sym),
    MAX_NAME_COPIES = 4096,
};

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

static bool find_symtab(struct elf_image *image, Elf64_Shdr *entries, Elf64_Shdr *strings)
{
    return elf_sections_header(image, ".symtab", entries) && entries->sh_type == SHT_SYMTAB &&
           elf_sections_header_at(image, entries->sh_link, strings) &&
           strings->sh_type == SHT_STRTAB && entries->sh_size <= ELF_TABLE_LIMIT &&
           strings->sh_size <= ELF_TABLE_LIMIT;
}

bool elf_symbols_load_symtab(struct elf_symbols *symbols, struct elf_image *image)
{
    Elf64_Shdr entries, strings;
    return finish_loading(
        symbols, find_symtab(image, &entries, &strings) &&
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

static bool load_window(struct elf_image *image, const Elf64_Shdr *section, uint64_t offset,
                        size_t size, struct buffer *window)
{
    window->size = 0;
    return offset < section->sh_size && elf_file_load(image, section->sh_offset + offset,
                                                      MIN(size, section->sh_size - offset), window);
}

/* A name may be there several times, and as the tail of longer ones. */
static void find_name_offsets(struct elf_image *image, const Elf64_Shdr *strings, const char *name,
                              struct range_index *offsets)
{
    CLEANUP(buffer_deinit) struct buffer window = {0};
    size_t size = strlen(name) + 1;
    for (uint64_t start = 0; load_window(image, strings, start, WINDOW_SIZE + size - 1, &window);
         start += WINDOW_SIZE)
        for (const uint8_t *at = window.data;
             offsets->ranges.count < MAX_NAME_COPIES &&
             (at = memmem(at, window.data + window.size - at, name, size));
             at += size)
            range_index_add(offsets, start + (at - window.data), start + (at - window.data) + 1, 0);
    range_index_sort(offsets);
}

/* Through a small window: fresh memory for a JVM's table costs several times as much as reading it.
 */
static bool search_symtab(struct elf_image *image, const char *name, uint64_t *vaddr)
{
    Elf64_Shdr entries, strings;
    if (!find_symtab(image, &entries, &strings))
        return false;
    CLEANUP(range_index_deinit) struct range_index offsets = {0};
    find_name_offsets(image, &strings, name, &offsets);
    CLEANUP(elf_symbols_deinit) struct elf_symbols window = {0};
    for (uint64_t start = 0;
         offsets.ranges.count && load_window(image, &entries, start, WINDOW_SIZE, &window.entries);
         start += WINDOW_SIZE)
        for (size_t i = 0; i < elf_symbols_count(&window); i++) {
            const Elf64_Sym *symbol = elf_symbols_at(&window, i);
            if (has_address(symbol) && range_index_find(&offsets, symbol->st_name, NULL)) {
                *vaddr = symbol->st_value;
                return true;
            }
        }
    return false;
}

bool elf_image_find_symbol(struct elf_image *image, const char *name, uint64_t *vaddr)
{
    return elf_image_find_export(image, name, vaddr) || search_symtab(image, name, vaddr);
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
