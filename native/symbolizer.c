#include "native/symbolizer.h"

#include <inttypes.h>

#include "common/cleanup.h"
#include "common/map.h"
#include "native/dwarf_source.h"
#include "native/elf_file.h"
#include "native/function_name.h"
#include "native/plt_target.h"
#include "native/stubs_x86_64.h"

struct symbolizer {
    struct elf_image *image;
    char *image_path;
    int root_fd;

    struct frame_index *frames;
    struct elf_image *debug_file;
    struct symbol_index *symbols; /* NULL until first use */
    struct dwarf_source *source;
    struct map demangled; /* a name and, after it, the full name, by where the symbol's text is */

    /* The last answer, and the names of its real function. */
    struct native_locations locations;
    struct function_name name;
};

struct symbolizer *symbolizer_create(struct elf_image *image, const struct debug_search *search)
{
    struct symbolizer *symbolizer = NEW(struct symbolizer);
    symbolizer->image = image;
    symbolizer->image_path = string_copy(search && search->image_path ? search->image_path : "");
    symbolizer->root_fd = search ? search->root_fd : -1;
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    dwarf_source_destroy(symbolizer->source);
    symbol_index_destroy(symbolizer->symbols);
    frame_index_destroy(symbolizer->frames);
    elf_image_destroy(symbolizer->debug_file);
    map_deinit_values(&symbolizer->demangled);
    array_deinit(&symbolizer->locations.list);
    function_name_deinit(&symbolizer->name);
    free(symbolizer->image_path);
    free(symbolizer);
}

static void load(struct symbolizer *symbolizer)
{
    struct elf_image *image = symbolizer->image;
    struct debug_search search = {symbolizer->image_path, symbolizer->root_fd};
    struct elf_image *debug_file =
        dwarf_source_is_in(image) ? NULL : debug_file_open(image, &search);
    symbolizer->debug_file = debug_file;
    symbolizer->frames = frame_index_create(image);
    symbolizer->symbols = symbol_index_create(image, debug_file, symbolizer->frames);
    symbolizer->source =
        dwarf_source_create(image, debug_file ? debug_file : image, &search, symbolizer->symbols);
    if (debug_file) {
        frame_index_add_debug_file(symbolizer->frames, debug_file);
        elf_file_close(debug_file);
    }
}

static bool name_slot(struct symbolizer *symbolizer, uint64_t slot_vaddr)
{
    CLEANUP(buffer_deinit) struct buffer target = {0};
    if (!plt_target_name(symbolizer->image, symbolizer->symbols, slot_vaddr, &target))
        return false;
    function_name_from_symbol(&symbolizer->name, buffer_text(&target));
    return true;
}

static bool name_plt_entry(struct symbolizer *symbolizer, uint64_t vaddr,
                           struct native_function *function)
{
    struct plt_stub stub;
    if (!plt_stub_at(symbolizer->image, vaddr, &stub) || !name_slot(symbolizer, stub.slot_vaddr))
        return false;
    buffer_append_text(&symbolizer->name.name, "@plt");
    buffer_append_text(&symbolizer->name.full_name, "@plt");
    function->start_vaddr = stub.start_vaddr;
    return true;
}

static bool name_by_frame_entry(struct symbolizer *symbolizer, uint64_t vaddr,
                                struct native_function *function)
{
    struct frame_entry entry;
    if (!frame_index_find(symbolizer->frames, vaddr, &entry))
        return false;
    buffer_printf(&symbolizer->name.name, "func@0x%" PRIx64, entry.start_vaddr);
    buffer_append_text(&symbolizer->name.full_name, buffer_text(&symbolizer->name.name));
    function->start_vaddr = entry.start_vaddr;
    function->has_symbol = false;
    return true;
}

static void name_by_symbol(struct symbolizer *symbolizer, const char *symbol)
{
    struct function_name *name = &symbolizer->name;
    const char *known = map_get(&symbolizer->demangled, (uintptr_t)symbol);
    if (known) {
        buffer_append_text(&name->name, known);
        buffer_append_text(&name->full_name, known + name->name.size + 1);
    } else if (function_name_from_symbol(name, symbol)) {
        map_put(
            &symbolizer->demangled, (uintptr_t)symbol,
            string_format("%s%c%s", buffer_text(&name->name), '\0', buffer_text(&name->full_name)));
    }
}

/* Completes what DWARF said, if anything, about the function that really holds the code. */
static bool name_real_function(struct symbolizer *symbolizer, uint64_t vaddr,
                               struct native_function *function)
{
    struct function_name *name = &symbolizer->name;
    struct symbol symbol;
    bool has_symbol = symbol_index_find(symbolizer->symbols, vaddr, &symbol);
    name->name.size = name->full_name.size = 0;
    function->has_symbol = true;
    if (function->name[0]) {
        buffer_append_text(&name->name, function->name);
        buffer_append_text(&name->full_name, function->full_name);
    } else if (has_symbol) {
        name_by_symbol(symbolizer, symbol.name);
    } else if (!name_plt_entry(symbolizer, vaddr, function) &&
               !name_by_frame_entry(symbolizer, vaddr, function)) {
        return false;
    }
    if (has_symbol) {
        function_name_mark_clone(name, symbol.name);
        function->start_vaddr = symbol.start_vaddr;
    }
    /* Assembly and -gline-tables-only have lines, but do not say where functions are declared. */
    if (!function->file[0] && symbolizer->source)
        function->file = dwarf_source_file_at(symbolizer->source, function->start_vaddr);
    function->name = buffer_text(&name->name);
    function->full_name = buffer_text(&name->full_name);
    return true;
}

size_t symbolizer_resolve(struct symbolizer *symbolizer, uint64_t vaddr,
                          const struct native_location **locations)
{
    if (!symbolizer->symbols)
        load(symbolizer);
    __auto_type list = &symbolizer->locations.list;
    list->count = 0;
    if (symbolizer->source)
        dwarf_source_resolve(symbolizer->source, vaddr, &symbolizer->locations);
    if (list->count == 0)
        array_push(list, UNKNOWN_LOCATION);
    *locations = list->items;
    bool is_named = name_real_function(symbolizer, vaddr, &list->items[list->count - 1].function);
    return is_named ? list->count : 0;
}

bool symbolizer_find_bounds(struct symbolizer *symbolizer, uint64_t vaddr, uint64_t *start_vaddr,
                            uint64_t *end_vaddr)
{
    if (!symbolizer->symbols)
        load(symbolizer);
    struct symbol symbol;
    struct frame_entry entry;
    if (symbol_index_find(symbolizer->symbols, vaddr, &symbol) && symbol.end_vaddr)
        entry =
            (struct frame_entry){.start_vaddr = symbol.start_vaddr, .end_vaddr = symbol.end_vaddr};
    else if (!frame_index_find(symbolizer->frames, vaddr, &entry))
        return false;
    *start_vaddr = entry.start_vaddr;
    *end_vaddr = entry.end_vaddr;
    return true;
}

const char *symbolizer_name_slot(struct symbolizer *symbolizer, uint64_t slot_vaddr)
{
    if (!symbolizer->symbols)
        load(symbolizer);
    symbolizer->name.name.size = symbolizer->name.full_name.size = 0;
    return name_slot(symbolizer, slot_vaddr) ? buffer_text(&symbolizer->name.name) : NULL;
}
