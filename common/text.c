#include "common/text.h"

enum {
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_END = 0xe000
};

/* Returns the length of the sequence, or 0. Allows surrogates, and NUL in two bytes. */
static size_t decode(const uint8_t *bytes, size_t size, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (size == 0)
        return 0;
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    size_t length = *code >= 0xf8 ? 0 : *code >= 0xf0 ? 4 : *code >= 0xe0 ? 3 : 2;
    if (*code < 0xc0 || length == 0 || length > size)
        return 0;
    *code &= 0x7f >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool modified_nul = length == 2 && *code == 0;
    return modified_nul || (*code >= smallest[length] && *code <= 0x10ffff) ? length : 0;
}

static bool is_printable(uint32_t code)
{
    return code >= 0x20 && (code < 0x7f || code > 0x9f) && code != 0x2028 && code != 0x2029 &&
           (code < HIGH_SURROGATE || code >= SURROGATE_END) && code != 0xfffe && code != 0xffff;
}

/* Converts a low surrogate at `bytes` together with the high one before it. */
static size_t append_surrogate_pair(struct buffer *out, uint32_t high, const uint8_t *bytes,
                                    size_t size)
{
    uint32_t low;
    size_t length = decode(bytes, size, &low);
    if (high < HIGH_SURROGATE || high >= LOW_SURROGATE || !length || low < LOW_SURROGATE ||
        low >= SURROGATE_END)
        return 0;
    uint32_t code = 0x10000 + ((high - HIGH_SURROGATE) << 10) + (low - LOW_SURROGATE);
    buffer_append_byte(out, 0xf0 | code >> 18);
    for (int shift = 12; shift >= 0; shift -= 6)
        buffer_append_byte(out, 0x80 | (code >> shift & 0x3f));
    return length;
}

/* The length of the start that is printable ASCII, which is nearly all of any name. */
static size_t plain_size(const uint8_t *bytes, size_t size)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    size_t plain = 0;
    for (uint64_t word; size - plain >= sizeof(word); plain += sizeof(word)) {
        memcpy(&word, bytes + plain, sizeof(word));
        if (((word - ' ' * ones) | (word + ones) | word) & 0x80 * ones)
            break;
    }
    while (plain < size && bytes[plain] >= ' ' && bytes[plain] < 0x7f)
        plain++;
    return plain;
}

void text_append_printable(struct buffer *out, const char *bytes, size_t size)
{
    const uint8_t *next = (const uint8_t *)bytes, *end = next + size;
    while (next < end) {
        uint32_t code = ' ';
        size_t length = plain_size(next, end - next);
        if (length == 0)
            length = decode(next, end - next, &code);
        if (length == 0) {
            buffer_printf(out, "\\x%02x", *next++);
            continue;
        }
        next += length;
        if (is_printable(code)) {
            buffer_append(out, next - length, length);
            continue;
        }
        size_t low_length = append_surrogate_pair(out, code, next, end - next);
        if (!low_length)
            buffer_printf(out, "\\u%04x", code);
        next += low_length;
    }
}

char *text_printable(const char *text)
{
    struct buffer out = {0};
    text_append_printable(&out, text, strlen(text));
    return buffer_take_text(&out);
}
