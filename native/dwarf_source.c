#include "native/dwarf_source.h"

#include <dwarf.h>

#include "common/cleanup.h"
#include "common/intern.h"
#include "common/text.h"
#include "native/dwarf_name.h"
#include "native/dwarf_pager.h"
#include "native/dwarf_unit.h"
#include "native/elf_sections.h"
#include "native/openmp_region.h"
#include "native/source_path.h"

struct dwarf_source {
    struct elf_image *image;
    const struct symbol_index *symbols;
    Dwarf *dwarf;
    struct dwarf_pager *pager; /* or NULL */
    struct elf_image *supplement;
    Dwarf *supplement_dwarf;

    struct range_index unit_ranges; /* their values are the offsets of the units' DIEs */
    struct map units;               /* by that offset */
    struct map functions;           /* a native_function, by its origin's `addr` */
    struct map paths;               /* one of `strings`, by the address of libdw's file name */
    struct dwarf_parents parents;
    struct string_table strings;
};

static Dwarf *begin_dwarf(struct elf_image *file)
{
    /* libdw loads and decompresses all that it sees, and would open a supplement unchecked. */
    static const char *const hidden[] = {".gnu_debugaltlink", ".debug_sup",    ".debug_loc",
                                         ".debug_loclists",   ".debug_macro",  ".debug_macinfo",
                                         ".debug_pubnames",   ".debug_aranges"};
    static const char *const large[] = {".debug_info", ".debug_abbrev", ".debug_line",
                                        ".debug_str",  ".debug_ranges", ".debug_rnglists"};
    for (size_t i = 0; i < COUNT_OF(hidden); i++)
        elf_sections_hide(file, hidden[i]);
    for (size_t i = 0; i < COUNT_OF(large); i++)
        elf_sections_inflate(file, large[i]);
    Elf *elf = elf_sections_libelf(file);
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (dwarf && !elf_file_is_unchanged(file)) {
        dwarf_end(dwarf);
        return NULL;
    }
    /* libdw may hand out a string without a check that it ends within its section. */
    static const char *const with_text[] = {"debug_str", "debug_line_str", "debug_info",
                                            "debug_types"};
    for (size_t i = 0; dwarf && i < COUNT_OF(with_text); i++)
        elf_sections_terminate(file, with_text[i]);
    return dwarf;
}

/* By the units' own ranges, since clang and rustc may write no .debug_aranges. */
static void index_units(struct dwarf_source *source)
{
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(source->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (die.addr && dwarf_pager_read_head(source->pager, &die))
            dwarf_add_ranges(&die, source->image, &source->unit_ranges, dwarf_dieoffset(&die));
    range_index_sort(&source->unit_ranges);
}

struct dwarf_source *dwarf_source_create(struct elf_image *image, struct elf_image *file,
                                         const struct debug_search *search,
                                         const struct symbol_index *symbols)
{
    if (!dwarf_source_is_in(file))
        return NULL;
    struct dwarf_source *source = NEW(struct dwarf_source);
    source->image = image;
    source->symbols = symbols;
    string_table_init(&source->strings);
    source->supplement = debug_file_open_supplement(file, search);
    if (source->supplement) {
        source->supplement_dwarf = begin_dwarf(source->supplement);
        elf_file_close(source->supplement);
    }
    source->pager = file == image ? dwarf_pager_create(image) : NULL;
    source->dwarf = begin_dwarf(file);
    if (!source->dwarf) {
        dwarf_source_destroy(source);
        return NULL;
    }
    if (source->supplement_dwarf)
        dwarf_setalt(source->dwarf, source->supplement_dwarf);
    index_units(source);
    return source;
}

bool dwarf_source_is_in(struct elf_image *file)
{
    Elf64_Shdr header;
    return elf_sections_header(file, ".debug_info", &header) ||
           elf_sections_header(file, ".zdebug_info", &header);
}

void dwarf_source_destroy(struct dwarf_source *source)
{
    if (!source)
        return;
    map_for_each(entry, &source->units)
        dwarf_unit_destroy(entry->value);
    map_deinit(&source->units);
    map_deinit_values(&source->functions);
    map_deinit(&source->paths);
    range_index_deinit(&source->unit_ranges);
    dwarf_parents_deinit(&source->parents);
    string_table_deinit(&source->strings);
    dwarf_end(source->dwarf);
    dwarf_pager_destroy(source->pager);
    dwarf_end(source->supplement_dwarf);
    elf_image_destroy(source->supplement);
    free(source);
}

static const char *keep(struct dwarf_source *source, const char *text)
{
    return string_table_at(&source->strings, string_table_intern(&source->strings, text));
}

static const char *whole_path(struct dwarf_source *source, Dwarf_Die *unit_die, const char *name)
{
    if (!name || !name[0])
        return "";
    const char *path = map_get(&source->paths, (uintptr_t)name);
    if (!path) {
        Dwarf_Attribute folder;
        AUTO_FREE char *joined =
            source_path_join(dwarf_formstring(dwarf_attr(unit_die, DW_AT_comp_dir, &folder)), name);
        path = keep(source, joined);
        map_put(&source->paths, (uintptr_t)name, (void *)path);
    }
    return path;
}

/* Not dwarf_decl_file(): in elfutils 0.188 it refuses file 0, which clang uses in DWARF 5. */
static const char *file_attribute(struct dwarf_source *source, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit_die;
    Dwarf_Half version;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit_die, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit_die, &files, NULL) != 0)
        return "";
    return whole_path(source, &unit_die, dwarf_filesrc(files, index, NULL, NULL));
}

static const char *linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute) &&
        !dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute))
        return NULL;
    return dwarf_formstring(&attribute);
}

/* The symbol of a function's out-of-line copy. It knows `read` where DWARF says `__libc_read`. */
static const char *symbol_of(const struct dwarf_source *source, const struct dwarf_unit *unit,
                             const Dwarf_Die *origin)
{
    struct symbol symbol;
    array_for_each(scope, &unit->scopes)
        if (scope->origin == origin->addr &&
            symbol_index_find(source->symbols, scope->entry_vaddr, &symbol) &&
            symbol.start_vaddr == scope->entry_vaddr && !symbol_is_clone(symbol.name))
            return symbol.name;
    return NULL;
}

static void name_function(struct dwarf_source *source, struct dwarf_unit *unit, Dwarf_Die *origin,
                          struct function_name *name)
{
    const char *linkage = linkage_name(origin), *plain = dwarf_diename(origin);
    if (plain && !openmp_is_region(origin) &&
        dwarf_name_spell_fortran(&source->parents, origin, name))
        return;
    if (linkage && function_name_from_symbol(name, linkage))
        return;
    function_name_deinit(name);
    if (plain && !linkage && !openmp_is_region(origin) &&
        dwarf_name_needs_spelling(&source->parents, origin)) {
        dwarf_name_spell(&source->parents, origin, name);
        return;
    }
    const char *symbol = symbol_of(source, unit, origin);
    if (symbol || plain)
        function_name_from_symbol(name, symbol ? symbol : plain);
}

static bool name_region(struct dwarf_source *source, struct dwarf_unit *unit, Dwarf_Die *origin,
                        struct function_name *name)
{
    struct openmp_region region;
    if (!openmp_region_find(&source->parents, unit, origin, &region))
        return false;
    AUTO_FREE char *place = string_format("%s:%d", path_base_name(region.file), region.line);
    name_function(source, unit, &region.owner, name);
    function_name_mark_region(name, region.construct, place);
    return true;
}

/* It depends on the origin alone, so a function is the same one whether it is inlined or not. */
static const struct native_function *describe(struct dwarf_source *source, struct dwarf_unit *unit,
                                              Dwarf_Die *die)
{
    Dwarf_Die origin = dwarf_origin(die);
    struct native_function *function = map_get(&source->functions, (uintptr_t)origin.addr);
    if (function)
        return function;
    CLEANUP(function_name_deinit) struct function_name name = {0};
    if (!name_region(source, unit, &origin, &name))
        name_function(source, unit, &origin, &name);
    function = NEW(struct native_function);
    function->name = keep(source, buffer_text(&name.name));
    function->full_name = keep(source, buffer_text(&name.full_name));
    function->file = file_attribute(source, &origin, DW_AT_decl_file);
    function->has_symbol = true;
    map_put(&source->functions, (uintptr_t)origin.addr, function);
    return function;
}

static struct dwarf_unit *unit_at(struct dwarf_source *source, uint64_t vaddr)
{
    /* Several units claim a function that the linker kept one copy of: the first unit's. */
    uint64_t offset = UINT64_MAX;
    for (const struct range *range = NULL;
         (range = range_index_find(&source->unit_ranges, vaddr, range));)
        offset = MIN(offset, range->value);
    struct dwarf_unit *unit = map_get(&source->units, offset);
    Dwarf_Die die;
    if (!unit && offset != UINT64_MAX && dwarf_offdie(source->dwarf, offset, &die) &&
        dwarf_pager_read_unit(source->pager, &die)) {
        unit = dwarf_unit_create(&die, source->image);
        map_put(&source->units, offset, unit);
    }
    return unit;
}

static void find_line(struct dwarf_source *source, struct dwarf_unit *unit, uint64_t vaddr,
                      struct native_location *location)
{
    /* libdw sorts all rows together, so there a discarded function's look like any other's. */
    if (vaddr < unit->discarded_end)
        return;
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, vaddr);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return;
    location->file = whole_path(source, &unit->die, dwarf_linesrc(row, NULL, NULL));
    location->line = MAX(line, 0);
}

static void find_call_site(struct dwarf_source *source, Dwarf_Die *inlined,
                           struct native_location *location)
{
    Dwarf_Attribute attribute;
    Dwarf_Word line;
    bool has_line = dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0;
    location->file = file_attribute(source, inlined, DW_AT_call_file);
    location->line = has_line ? line : 0;
}

void dwarf_source_resolve(struct dwarf_source *source, uint64_t vaddr, struct native_locations *out)
{
    struct dwarf_unit *unit = unit_at(source, vaddr);
    if (!unit)
        return;
    struct native_location location = UNKNOWN_LOCATION;
    find_line(source, unit, vaddr, &location);
    ptrdiff_t index = unit->scopes.items ? dwarf_unit_find(unit, vaddr) : NO_SCOPE;
    if (index == NO_SCOPE)
        array_push(&out->list, location);
    while (index != NO_SCOPE) {
        struct dwarf_scope *scope = &unit->scopes.items[index];
        index = scope->caller;
        /* Clang makes two functions of one OpenMP region. */
        if (index != NO_SCOPE && openmp_is_region(&unit->scopes.items[index].die) &&
            openmp_is_region(&scope->die))
            continue;
        location.function = *describe(source, unit, &scope->die);
        if (index == NO_SCOPE)
            location.function.start_vaddr = scope->entry_vaddr;
        if (index == NO_SCOPE || location.function.name[0])
            array_push(&out->list, location);
        if (index != NO_SCOPE)
            find_call_site(source, &scope->die, &location);
    }
}

const char *dwarf_source_file_at(struct dwarf_source *source, uint64_t vaddr)
{
    struct native_locations locations = {0};
    dwarf_source_resolve(source, vaddr, &locations);
    size_t count = locations.list.count;
    const char *file = count ? locations.list.items[count - 1].file : "";
    array_deinit(&locations.list);
    return file;
}
