#include "collector/waits/binary_symbols.h"

#include <inttypes.h>

#include "native/elf_symbols.h"
#include "native/function_name.h"
#include "native/symbol_index.h"

/* A binary's variables lie no further than this above its code. */
#define MAX_VARIABLE_DISTANCE (UINT64_C(1) << 30)

struct variable {
    uint64_t start, end;
    size_t name; /* in `variable_names` */
};

/* Each part is read when it is first needed. */
struct symbols {
    struct binary *binary;
    struct frame_index *frames;
    struct symbol_index *functions;
    bool has_variables;
    ARRAY(struct variable) variables;
    struct buffer variable_names;
};

static struct symbols *symbols_of(struct binary_symbols *all, struct binary *binary)
{
    struct symbols *symbols = map_get(&all->by_binary, (uintptr_t)binary);
    if (symbols || !binary->image)
        return symbols;
    symbols = NEW(struct symbols);
    *symbols = (struct symbols){binary, .frames = frame_index_create(binary->image)};
    binary->references++;
    map_put(&all->by_binary, (uintptr_t)binary, symbols);
    return symbols;
}

static void symbols_destroy(struct symbols *symbols)
{
    if (symbols->functions)
        symbol_index_destroy(symbols->functions);
    frame_index_destroy(symbols->frames);
    array_deinit(&symbols->variables);
    buffer_deinit(&symbols->variable_names);
    symbols->binary->references--;
    free(symbols);
}

void binary_symbols_deinit(struct binary_symbols *symbols)
{
    map_for_each(entry, &symbols->by_binary)
        symbols_destroy(entry->value);
    map_deinit(&symbols->by_binary);
}

void binary_symbols_sweep(struct binary_symbols *symbols)
{
    struct map kept = {0};
    map_for_each(entry, &symbols->by_binary) {
        if (((struct symbols *)entry->value)->binary->references > 1)
            map_put(&kept, entry->key, entry->value);
        else
            symbols_destroy(entry->value);
    }
    map_deinit(&symbols->by_binary);
    symbols->by_binary = kept;
}

const char *binary_symbols_function(struct binary_symbols *symbols, struct binary *binary,
                                    uint64_t vaddr)
{
    struct symbols *own = symbols_of(symbols, binary);
    if (own && !own->functions)
        own->functions = symbol_index_create(binary->image, NULL, own->frames);
    struct symbol symbol;
    return own && symbol_index_find(own->functions, vaddr, &symbol) ? symbol.name : "";
}

uint64_t binary_symbols_function_start(struct binary_symbols *symbols, struct binary *binary,
                                       uint64_t vaddr)
{
    struct symbols *own = symbols_of(symbols, binary);
    struct frame_entry entry;
    return own && frame_index_find(own->frames, vaddr, &entry) ? entry.start_vaddr : 0;
}

static int lowest_first(const void *left, const void *right)
{
    return COMPARE(((const struct variable *)left)->start, ((const struct variable *)right)->start);
}

static void read_variables(struct symbols *symbols)
{
    symbols->has_variables = true;
    CLEANUP(elf_symbols_deinit) struct elf_symbols table = {0};
    if (!elf_symbols_load_symtab(&table, symbols->binary->image) &&
        !elf_symbols_load_dynsym(&table, symbols->binary->image))
        return;
    for (size_t i = 0; i < elf_symbols_count(&table); i++) {
        const Elf64_Sym *symbol = elf_symbols_at(&table, i);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_size && symbol->st_name < table.strings.size)
            array_push(&symbols->variables,
                       (struct variable){symbol->st_value, symbol->st_value + symbol->st_size,
                                         symbol->st_name});
    }
    array_sort(&symbols->variables, lowest_first);
    symbols->variable_names = table.strings;
    table.strings = (struct buffer){0};
}

static int compare_with_variable(const void *vaddr, const void *element)
{
    const struct variable *variable = element;
    return (*(const uint64_t *)vaddr >= variable->end) -
           (*(const uint64_t *)vaddr < variable->start);
}

static const struct mapping *binary_below(struct address_space *space, uint64_t address)
{
    uint64_t start = 0;
    array_for_each(range, &space->mappings.ranges)
        if (range->start <= address && ((const struct mapping *)range->value)->binary)
            start = range->start;
    return start && address - start < MAX_VARIABLE_DISTANCE ? address_space_find(space, start)
                                                            : NULL;
}

char *binary_symbols_variable(struct binary_symbols *symbols, struct address_space *space,
                              uint64_t address)
{
    const struct mapping *mapping = binary_below(space, address);
    struct symbols *own = mapping && mapping->usable ? symbols_of(symbols, mapping->binary) : NULL;
    if (own && !own->has_variables)
        read_variables(own);
    if (!own || !own->variables.count)
        return NULL;
    uint64_t vaddr = address - mapping->load_bias;
    const struct variable *variable = bsearch(&vaddr, own->variables.items, own->variables.count,
                                              sizeof(*variable), compare_with_variable);
    if (!variable)
        return NULL;
    CLEANUP(function_name_deinit) struct function_name names = {0};
    function_name_from_symbol(&names, (const char *)own->variable_names.data + variable->name);
    const char *name = buffer_text(&names.name);
    return vaddr == variable->start ? string_copy(name)
                                    : string_format("%s+%" PRIu64, name, vaddr - variable->start);
}
