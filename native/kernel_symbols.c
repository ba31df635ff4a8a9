#include "native/kernel_symbols.h"

#include <ctype.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "common/buffer.h"
#include "common/cleanup.h"
#include "common/text.h"
#include "native/start_index.h"

enum {
    MAX_LINES = 4 << 20,
    LINE_SIZE = 1024, /* the kernel's names have at most 512 bytes */
    /* The file has no sizes. A function ends at the next symbol, or at the latest after this. */
    FUNCTION_SIZE_LIMIT = 256 << 10,
    /* The same for the last one of its module, after which anything may follow. */
    LAST_FUNCTION_SIZE_LIMIT = 4 << 10,
};

struct kernel_symbols {
    /* A start's value is the offset of its name here, and its module follows the name. The name is
     * empty if it only ends the function before it, and the module if it is the kernel itself. */
    struct buffer strings;
    struct start_index starts;

    FILE *file;
    pthread_t reader;
    bool is_reading;
    atomic_bool is_abandoned;
};

static bool marks_padding_or_end(const char *name)
{
    return text_starts_with(name, "__pfx_") || text_starts_with(name, "__cfi_") ||
           text_equals(name, "_etext") || text_equals(name, "_einittext") ||
           (name[1] == '_' && text_ends_with(name, "_text_end"));
}

static bool names_code(char type, const char *name)
{
    return (type == 't' || type == 'T' || type == 'w' || type == 'W') &&
           !(name[0] == '_' && marks_padding_or_end(name));
}

/* strtoull() would take as long as all the rest of the parsing. */
static uint64_t take_hex(char **text)
{
    uint64_t value = 0;
    char *next = *text;
    for (; isxdigit((unsigned char)*next); next++)
        value = value << 4 | ((*next & 0xf) + (*next > '9' ? 9 : 0));
    *text = next;
    return value;
}

/* A line is `ADDRESS TYPE NAME`, and then a tab and `[MODULE]` if it has one. */
static void add_line(struct kernel_symbols *symbols, char *line)
{
    char *rest = line;
    uint64_t address = take_hex(&rest);
    if (address == 0 || rest[0] != ' ' || !rest[1] || rest[2] != ' ' || !rest[3])
        return;
    char *name = rest + 3, *end = strchrnul(name, '\n');
    char *tab = memchr(name, '\t', end - name), *module = tab && tab[1] == '[' ? tab + 2 : end;
    *end = '\0';
    if (tab) {
        *tab = '\0';
        *strchrnul(module, ']') = '\0';
    }
    size_t length = names_code(rest[1], name) ? (tab ? tab : end) - name : 0;
    size_t module_length = tab ? strlen(module) : 0;
    start_index_add(&symbols->starts, address, symbols->strings.size);
    char *out = (char *)buffer_extend(&symbols->strings, length + module_length + 2);
    memcpy(out, name, length);
    out[length] = '\0';
    memcpy(out + length + 1, module, module_length + 1);
}

static void *read_lines(void *argument)
{
    struct kernel_symbols *symbols = argument;
    /* A file in /proc would be read by the kilobyte. */
    char line[LINE_SIZE], read_ahead[16 << 10];
    setvbuf(symbols->file, read_ahead, _IOFBF, sizeof(read_ahead));
    for (size_t count = 0; count < MAX_LINES && !symbols->is_abandoned &&
                           fgets_unlocked(line, sizeof(line), symbols->file);
         count++)
        add_line(symbols, line);
    fclose(symbols->file);
    start_index_sort(&symbols->starts);
    return NULL;
}

struct kernel_symbols *kernel_symbols_create(const char *path)
{
    struct kernel_symbols *symbols = NEW(struct kernel_symbols);
    /* O_NONBLOCK: a FIFO in place of the file must not hang us. */
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || !(symbols->file = fdopen(fd, "r")))
        return symbols;
    take_fd(&fd);
    symbols->is_reading = pthread_create(&symbols->reader, NULL, read_lines, symbols) == 0;
    if (!symbols->is_reading)
        read_lines(symbols);
    return symbols;
}

static void await_reader(struct kernel_symbols *symbols)
{
    if (symbols->is_reading)
        pthread_join(symbols->reader, NULL);
    symbols->is_reading = false;
}

void kernel_symbols_destroy(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    symbols->is_abandoned = true;
    await_reader(symbols);
    buffer_deinit(&symbols->strings);
    start_index_deinit(&symbols->starts);
    free(symbols);
}

static struct kernel_symbol symbol_at(const struct kernel_symbols *symbols,
                                      const struct start *start)
{
    const char *name = (const char *)symbols->strings.data + start->value;
    const char *module = name + strlen(name) + 1;
    return (struct kernel_symbol){name, module[0] ? module : "vmlinux", start->address};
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

bool kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address,
                         struct kernel_symbol *symbol)
{
    await_reader(symbols);
    const struct start *last = start_index_floor(&symbols->starts, address);
    if (!last)
        return false;
    const struct start *starts = symbols->starts.list.items;
    size_t next = last - starts + 1;
    struct kernel_symbol best = {0};
    for (size_t i = next; i > 0 && starts[i - 1].address == last->address; i--) {
        struct kernel_symbol alias = symbol_at(symbols, &starts[i - 1]);
        if (alias.name[0] && (!best.name || alias_rank(alias.name) <= alias_rank(best.name)))
            best = alias;
    }
    if (!best.name)
        return false;
    bool is_last = next == symbols->starts.list.count ||
                   !text_equals(symbol_at(symbols, &starts[next]).module, best.module);
    if (address - last->address >= (is_last ? LAST_FUNCTION_SIZE_LIMIT : FUNCTION_SIZE_LIMIT))
        return false;
    *symbol = best;
    return true;
}
