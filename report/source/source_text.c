#include "report/source/source_text.h"

#include <ctype.h>

#include "common/cleanup.h"
#include "common/text.h"

enum {
    TAB_WIDTH = 8,
    MAX_LINE_SIZE = 2000,
    CONTEXT_LINES = 3,
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *printable_line(const uint8_t *bytes, size_t size)
{
    CLEANUP(buffer_deinit) struct buffer expanded = {0};
    for (size_t i = 0; i < size && expanded.size < MAX_LINE_SIZE; i++) {
        size_t count = bytes[i] == '\t' ? TAB_WIDTH - expanded.size % TAB_WIDTH : 1;
        memset(buffer_extend(&expanded, count), isspace(bytes[i]) ? ' ' : bytes[i], count);
    }
    while (expanded.size && expanded.data[expanded.size - 1] == ' ')
        expanded.size--;
    struct buffer printable = {0};
    text_append_printable(&printable, buffer_text(&expanded), expanded.size);
    return buffer_take_text(&printable);
}

/* A line ends as compilers have it: at LF, CR or both. */
struct source_text source_text_split(const struct buffer *bytes)
{
    struct source_text text = {0};
    const uint8_t *data = bytes->data;
    size_t size = bytes->size, mark = strlen(BYTE_ORDER_MARK);
    size_t start = size >= mark && memcmp(data, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    while (start < size) {
        size_t end = start;
        while (end < size && data[end] != '\n' && data[end] != '\r')
            end++;
        array_push(&text.lines,
                   (struct text_line){printable_line(data + start, end - start), false});
        start = end + 1 + (end + 1 < size && data[end] == '\r' && data[end + 1] == '\n');
    }
    return text;
}

void source_text_deinit(struct source_text *text)
{
    array_for_each(line, &text->lines)
        free(line->text);
    array_deinit(&text->lines);
}

static const char *line_text(const struct source_text *text, uint32_t number)
{
    return text->lines.items[number - 1].text;
}

static size_t indent_of(const struct source_text *text, uint32_t number)
{
    return strspn(line_text(text, number), " ");
}

static void show(struct source_text *text, uint32_t first, uint32_t last)
{
    for (uint32_t number = first; number <= last && source_text_has(text, number); number++)
        text->lines.items[number - 1].is_shown = true;
}

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80;
}

/* As a declaration spells it: `get` for `java.util.Map.get`, and `Map` for its `<init>`. */
static char *declared_name(const char *name)
{
    size_t end = strlen(name) - (text_ends_with(name, ".<init>") ? strlen(".<init>") : 0);
    for (size_t depth = 0; end && (depth || name[end - 1] == '>'); end--)
        depth += (name[end - 1] == '>') - (name[end - 1] == '<');
    size_t start = end;
    while (start && is_name_byte(name[start - 1]))
        start--;
    return string_format("%.*s", (int)(end - start), name + start);
}

static bool may_declare(const char *line, const char *name)
{
    for (const char *at = line; *name && (at = strstr(at, name)); at++) {
        const char *after = at + strlen(name);
        if ((at == line || (!is_name_byte(at[-1]) && at[-1] != '.')) &&
            after[strspn(after, " ")] == '(')
            return !text_ends_with(line, ";");
    }
    return false;
}

static uint32_t find_declaration(const struct source_text *text, const char *name, uint32_t first)
{
    for (uint32_t number = first; number >= 1; number--)
        if (indent_of(text, number) <= indent_of(text, first) &&
            may_declare(line_text(text, number), name))
            return number;
    return 0;
}

/* The first closing brace that is indented no further than the declaration. */
static uint32_t find_end(const struct source_text *text, uint32_t start)
{
    if (text_ends_with(line_text(text, start), "}"))
        return start;
    for (uint32_t number = start; source_text_has(text, number); number++) {
        size_t indent = indent_of(text, number);
        if (indent <= indent_of(text, start) && line_text(text, number)[indent] == '}')
            return number;
    }
    return 0;
}

void source_text_show_function(struct source_text *text, const char *name, uint32_t first,
                               uint32_t last)
{
    AUTO_FREE char *declared = declared_name(name);
    uint32_t start = source_text_has(text, first) ? find_declaration(text, declared, first) : 0;
    uint32_t end = start ? find_end(text, start) : 0;
    if (start && end >= last)
        show(text, start, end);
}

void source_text_show_around(struct source_text *text, uint32_t number)
{
    if (source_text_has(text, number) && !text->lines.items[number - 1].is_shown)
        show(text, MAX(number, CONTEXT_LINES + 1U) - CONTEXT_LINES, number + CONTEXT_LINES);
}
