#include "report/formats/text_width.h"

#include <locale.h>
#include <wchar.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/text.h"

#define ELLIPSIS "..."

enum {
    ELLIPSIS_WIDTH = sizeof(ELLIPSIS) - 1
};

/* libc has the table of widths, but only in a UTF-8 locale. Without one, all count as 1. */
static size_t wide_character_width(wchar_t character)
{
    static locale_t utf8;
    static bool was_looked_for;
    if (!was_looked_for)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    was_looked_for = true;
    if (!utf8)
        return 1;
    locale_t previous = uselocale(utf8);
    int width = wcwidth(character);
    uselocale(previous);
    return width < 0 ? 1 : width;
}

/* Steps over one character and returns its width. */
static inline size_t step(const char **text)
{
    uint8_t lead = *(*text)++;
    if (lead < 0x80)
        return 1;
    uint32_t character = lead & (lead >= 0xf0 ? 0x07 : lead >= 0xe0 ? 0x0f : 0x1f);
    while ((**text & 0xc0) == 0x80)
        character = character << 6 | (*(*text)++ & 0x3f);
    return wide_character_width((wchar_t)character);
}

size_t text_width(const char *text)
{
    /* Nearly all text is ASCII, which is counted a word at a time. */
    size_t size = strlen(text), width = 0;
    for (uint64_t word; size - width >= sizeof(word); width += sizeof(word)) {
        memcpy(&word, text + width, sizeof(word));
        if (word & 0x8080808080808080)
            break;
    }
    for (text += width; *text;)
        width += step(&text);
    return width;
}

size_t text_fitting_size(const char *text, size_t width)
{
    const char *end = text;
    for (size_t used = 0; *end;) {
        const char *next = end;
        used += step(&next);
        if (used > width)
            break;
        end = next;
    }
    return end - text;
}

static void append_start(struct buffer *out, const char *text, size_t width)
{
    buffer_append(out, text, text_fitting_size(text, width));
}

/* The end of a qualified name or a path says more than its start. */
static void append_without_middle(struct buffer *out, const char *text, size_t width)
{
    size_t start_width = (width - ELLIPSIS_WIDTH) / 4;
    append_start(out, text, start_width);
    buffer_append_text(out, ELLIPSIS);
    for (size_t left = text_width(text); left > width - ELLIPSIS_WIDTH - start_width;)
        left -= step(&text);
    buffer_append_text(out, text);
}

void text_append_shortened(struct buffer *out, const char *name, size_t width)
{
    if (width <= ELLIPSIS_WIDTH || text_width(name) <= width) {
        append_start(out, name, width);
        return;
    }
    /* Parameters go first. They follow the name directly, unlike a remark such as "(TID: 7)". */
    const char *parameters = strchr(name, '(');
    if (!parameters || parameters == name || parameters[-1] == ' ') {
        append_without_middle(out, name, width);
        return;
    }
    AUTO_FREE char *bare = string_format("%.*s", (int)(parameters - name), name);
    size_t bare_width = text_width(bare);
    if (bare_width + ELLIPSIS_WIDTH < width) {
        append_start(out, name, width - ELLIPSIS_WIDTH);
        buffer_append_text(out, ELLIPSIS);
    } else if (bare_width <= width) {
        buffer_append_text(out, bare);
    } else {
        append_without_middle(out, bare, width);
    }
}
