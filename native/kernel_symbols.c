#include "native/kernel_symbols.h"

#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "native/range_index.h"

enum {
    FILE_LIMIT = 256 << 20,
    /* The file has no sizes. A function ends at the next symbol, or at the latest after this. */
    FUNCTION_SIZE_LIMIT = 256 << 10,
    /* The same for the last one of its module, after which anything may follow. */
    LAST_FUNCTION_SIZE_LIMIT = 4 << 10,
};

struct entry {
    const char *name; /* NULL if it only ends the function before it */
    const char *module;
};

struct kernel_symbols {
    struct buffer text; /* the file, cut into strings */
    ARRAY(struct entry) entries;
    struct range_index starts;
};

static bool names_code(char type, const char *name)
{
    return (type == 't' || type == 'T' || type == 'w' || type == 'W') &&
           !text_starts_with(name, "__pfx_") && !text_starts_with(name, "__cfi_") &&
           !text_equals(name, "_etext") && !text_equals(name, "_einittext") &&
           !(text_starts_with(name, "__") && text_ends_with(name, "_text_end"));
}

/* A line is `ADDRESS TYPE NAME`, and then a tab and `[MODULE]` if it has one. */
static void add_line(struct kernel_symbols *symbols, char *line)
{
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);
    if (address == 0 || rest[0] != ' ' || !rest[1] || rest[2] != ' ' || !rest[3])
        return;
    char *name = rest + 3, *tab = strchr(name, '\t');
    struct entry entry = {.module = "vmlinux"};
    if (tab) {
        *tab = '\0';
        if (tab[1] == '[') {
            *strchrnul(tab + 2, ']') = '\0';
            entry.module = tab + 2;
        }
    }
    entry.name = names_code(rest[1], name) ? name : NULL;
    range_index_add(&symbols->starts, address, address, symbols->entries.count);
    array_push(&symbols->entries, entry);
}

struct kernel_symbols *kernel_symbols_create(const char *path)
{
    struct kernel_symbols *symbols = NEW(struct kernel_symbols);
    struct error ignored;
    if (!file_read(path, FILE_LIMIT, &symbols->text, &ignored))
        return symbols;
    for (char *rest = buffer_text(&symbols->text); rest;)
        add_line(symbols, strsep(&rest, "\n"));
    range_index_sort(&symbols->starts);
    if (symbols->entries.count == 0)
        buffer_deinit(&symbols->text);
    return symbols;
}

void kernel_symbols_destroy(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    buffer_deinit(&symbols->text);
    array_deinit(&symbols->entries);
    range_index_deinit(&symbols->starts);
    free(symbols);
}

/* Lower is better. A system call without arguments has one body under all its names. */
static size_t alias_rank(const char *name)
{
    if (text_ends_with(name, "_text_start") || text_equals(name, "_text") ||
        text_equals(name, "_stext") || text_equals(name, "_sinittext"))
        return SIZE_MAX;
    if (text_starts_with(name, "__x64_sys_"))
        return 0;
    return (strspn(name, "_") << 16) + strlen(name);
}

bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
                         struct kernel_symbol *symbol)
{
    const struct range *last = range_index_floor(&symbols->starts, address);
    if (!last)
        return false;
    const struct range *ranges = symbols->starts.ranges.items;
    size_t next = last - ranges + 1;
    const struct entry *best = NULL;
    for (size_t i = next; i > 0 && ranges[i - 1].start == last->start; i--) {
        const struct entry *alias = &symbols->entries.items[ranges[i - 1].value];
        if (alias->name && (!best || alias_rank(alias->name) <= alias_rank(best->name)))
            best = alias;
    }
    if (!best)
        return false;
    bool is_last = next == symbols->starts.ranges.count ||
                   !text_equals(symbols->entries.items[ranges[next].value].module, best->module);
    if (address - last->start >= (is_last ? LAST_FUNCTION_SIZE_LIMIT : FUNCTION_SIZE_LIMIT))
        return false;
    *symbol = (struct kernel_symbol){best->name, best->module, last->start};
    return true;
}
