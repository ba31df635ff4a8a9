#include "native/symbol_index.h"

#include "native/debug_file.h"
#include "native/elf_sections.h"
#include "native/elf_symbols.h"
#include "native/range_index.h"

enum table {
    TABLE_DYNSYM,
    TABLE_SYMTAB,
    TABLE_SEPARATE, /* of a debug file, or of MiniDebugInfo */
    TABLE_COUNT,
};

/* All that is kept of a symbol besides its range, whose value this is. */
union symbol_ref {
    struct {
        uint32_t name_offset;
        uint8_t table;
        bool is_local;
    };
    uint64_t value;
};

struct symbol_index {
    struct elf_image *image;
    struct frame_index *frames;
    struct elf_symbols tables[TABLE_COUNT]; /* once indexed, only their strings */
    struct range_index sized;
    struct range_index labels; /* symbols without a size; they end with their section */
    bool has_locals;           /* so no function lacks a symbol because it was stripped */
};

static void add_table(struct symbol_index *index, enum table table, struct elf_image *file)
{
    const struct elf_symbols *symbols = &index->tables[table];
    for (size_t i = 0; i < elf_symbols_count(symbols); i++) {
        const Elf64_Sym *symbol = elf_symbols_at(symbols, i);
        unsigned type = ELF64_ST_TYPE(symbol->st_info);
        uint64_t start = symbol->st_value;
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
            symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS || symbol->st_name == 0 ||
            !elf_file_is_code(index->image, start))
            continue;
        union symbol_ref ref = {.value = 0};
        ref.name_offset = symbol->st_name;
        ref.table = table;
        ref.is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
        index->has_locals |= table != TABLE_DYNSYM && ref.is_local;
        Elf64_Shdr section;
        if (symbol->st_size)
            range_index_add(&index->sized, start, start + symbol->st_size, ref.value);
        else if (elf_sections_header_at(file, symbol->st_shndx, &section))
            range_index_add(&index->labels, start, section.sh_addr + section.sh_size, ref.value);
        else
            range_index_add(&index->labels, start, UINT64_MAX, ref.value);
    }
}

static void add_symtab(struct symbol_index *index, enum table table, struct elf_image *file)
{
    if (file && elf_symbols_load_symtab(&index->tables[table], file))
        add_table(index, table, file);
}

struct symbol_index *symbol_index_create(struct elf_image *image, struct elf_image *debug_file,
                                         struct frame_index *frames)
{
    struct symbol_index *index = NEW(struct symbol_index);
    index->image = image;
    index->frames = frames;
    if (elf_symbols_load_dynsym(&index->tables[TABLE_DYNSYM], image))
        add_table(index, TABLE_DYNSYM, image);
    add_symtab(index, TABLE_SYMTAB, image);
    if (!index->has_locals)
        add_symtab(index, TABLE_SEPARATE, debug_file);
    if (!index->has_locals && elf_symbols_count(&index->tables[TABLE_SEPARATE]) == 0) {
        struct elf_image *embedded = debug_file_open_embedded(image);
        add_symtab(index, TABLE_SEPARATE, embedded);
        elf_image_destroy(embedded);
    }
    for (int table = 0; table < TABLE_COUNT; table++)
        buffer_deinit(&index->tables[table].entries);
    range_index_sort(&index->sized);
    range_index_sort(&index->labels);
    return index;
}

void symbol_index_destroy(struct symbol_index *index)
{
    if (!index)
        return;
    for (int table = 0; table < TABLE_COUNT; table++)
        elf_symbols_deinit(&index->tables[table]);
    range_index_deinit(&index->sized);
    range_index_deinit(&index->labels);
    free(index);
}

struct alias {
    const char *name;
    bool is_local;
};

static struct alias alias_of(const struct symbol_index *index, const struct range *range)
{
    union symbol_ref ref = {.value = range->value};
    return (struct alias){
        elf_symbols_name(&index->tables[ref.table], &(Elf64_Sym){.st_name = ref.name_offset}),
        ref.is_local};
}

/* The name that programmers call is exported, has the fewest leading underscores, and is short. */
static bool is_better_alias(struct alias a, struct alias b)
{
    int order = COMPARE(strspn(a.name, "_"), strspn(b.name, "_"));
    if (order == 0)
        order = COMPARE(a.is_local, b.is_local);
    if (order == 0)
        order = COMPARE(strcspn(a.name, "@"), strcspn(b.name, "@"));
    return (order ? order : strcmp(a.name, b.name)) < 0;
}

/* Chooses among the symbols that start where `first` does and also cover `vaddr`. */
static struct symbol best_alias(const struct symbol_index *index, const struct range_index *ranges,
                                const struct range *first, uint64_t vaddr)
{
    struct alias best = alias_of(index, first);
    for (const struct range *range = first;
         (range = range_index_find(ranges, vaddr, range)) && range->start == first->start;)
        if (is_better_alias(alias_of(index, range), best))
            best = alias_of(index, range);
    return (struct symbol){best.name, first->start, ranges == &index->sized ? first->end : 0};
}

/* A label has no size, so it takes proof that no other function lies between it and `vaddr`. */
static bool label_covers(const struct symbol_index *index, uint64_t label_vaddr, uint64_t vaddr)
{
    const struct range *sized = range_index_floor(&index->sized, vaddr);
    if (sized && sized->reach > label_vaddr)
        return false;
    struct frame_entry entry;
    if (frame_index_find(index->frames, vaddr, &entry))
        return entry.start_vaddr <= label_vaddr;
    return vaddr == label_vaddr ||
           (index->has_locals && frame_index_previous_start(index->frames, vaddr) < label_vaddr);
}

bool symbol_index_find(const struct symbol_index *index, uint64_t vaddr, struct symbol *symbol)
{
    const struct range *found = range_index_find(&index->sized, vaddr, NULL);
    if (found) {
        *symbol = best_alias(index, &index->sized, found, vaddr);
        return symbol->name[0];
    }
    found = range_index_find(&index->labels, vaddr, NULL);
    if (!found || found->start != range_index_floor(&index->labels, vaddr)->start ||
        !label_covers(index, found->start, vaddr))
        return false;
    *symbol = best_alias(index, &index->labels, found, vaddr);
    return symbol->name[0];
}
