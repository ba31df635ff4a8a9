#include "collector/jit/jit_formats.h"

#include <ctype.h>

#include "common/text.h"

static int peek(const struct cursor *in)
{
    return cursor_left(in) ? in->data[in->offset] : '\0';
}

static void skip_blanks(struct cursor *in)
{
    while (isblank(peek(in)))
        cursor_bytes(in, 1);
}

static bool read_hex_field(struct cursor *in, uint64_t *number)
{
    struct cursor ahead = *in;
    if (cursor_u16(&ahead) == ('0' | 'x' << 8))
        *in = ahead;
    size_t digits = 0;
    for (*number = 0; isxdigit(peek(in)); digits++) {
        int digit = tolower(cursor_u8(in));
        *number = *number << 4 | (isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    bool is_whole = digits > 0 && digits <= 2 * sizeof(*number) && isblank(peek(in));
    skip_blanks(in);
    return is_whole;
}

bool perf_map_parse_line(struct cursor line, struct jit_report *report)
{
    *report = (struct jit_report){0};
    skip_blanks(&line);
    if (!read_hex_field(&line, &report->address) || !read_hex_field(&line, &report->size))
        return false;
    size_t size = cursor_left(&line);
    report->spelling = cursor_slice(&line, size - (size && line.data[line.size - 1] == '\r'));
    return true;
}

size_t perf_map_parse(struct cursor text, struct jit_map *map)
{
    while (cursor_left(&text)) {
        const uint8_t *start = text.data + text.offset;
        const uint8_t *end = memchr(start, '\n', cursor_left(&text));
        if (!end)
            break;
        struct jit_report report;
        if (perf_map_parse_line(cursor_slice(&text, end - start), &report))
            jit_map_add(map, &report);
        cursor_bytes(&text, 1);
    }
    return text.offset;
}

/* As Linux's tools/perf/Documentation/jitdump-specification.txt has it. */
enum {
    JITDUMP_MAGIC = 0x4a695444,
    JITDUMP_HEADER_SIZE = 40,
    JITDUMP_ARCH_TIMESTAMP = 1,
    RECORD_HEADER_SIZE = 16,
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    RECORD_LINES = 2,
    /* A pid, a tid, and an address that is given again. */
    RECORD_IDS_SIZE = 16,
};

void jitdump_deinit(struct jitdump *dump)
{
    array_deinit(&dump->lines.lines);
    buffer_deinit(&dump->lines_file);
    *dump = (struct jitdump){0};
}

static struct cursor next_text(struct cursor *in)
{
    const char *text = cursor_string(in);
    return cursor_over(text, strlen(text));
}

static void read_lines(struct jitdump *dump, struct cursor in)
{
    dump->lines_address = cursor_u64(&in);
    dump->lines.lines.count = dump->lines_file.size = 0;
    bool is_in_first_file = true;
    for (uint64_t left = cursor_u64(&in); left > 0; left--) {
        uint64_t offset = cursor_u64(&in) - dump->lines_address;
        uint32_t line = cursor_u32(&in);
        cursor_bytes(&in, sizeof(uint32_t)); /* the column */
        const char *file = cursor_string(&in);
        if (in.failed)
            return;
        if (!dump->lines_file.size)
            buffer_append_text(&dump->lines_file, file);
        else if (!text_equals(file, "\xff")) /* the same as before */
            is_in_first_file = text_equals(file, buffer_text(&dump->lines_file));
        /* What was inlined from another file has no line in this one. */
        if (offset <= UINT32_MAX)
            array_push(&dump->lines.lines, (struct jit_line){offset, is_in_first_file ? line : 0});
    }
}

static void read_load(struct jitdump *dump, struct cursor in, uint64_t time_ns, struct jit_map *map)
{
    struct jit_report report = {.time_ns = time_ns};
    cursor_bytes(&in, RECORD_IDS_SIZE);
    report.address = cursor_u64(&in);
    report.size = cursor_u64(&in);
    cursor_u64(&in); /* its index */
    report.spelling = next_text(&in);
    if (report.address == dump->lines_address) {
        report.lines = &dump->lines;
        report.file = cursor_over(dump->lines_file.data, dump->lines_file.size);
        dump->lines_address = 0;
    }
    /* V8 moves its lines by the size of the ELF header that `perf inject` puts before the code. */
    enum {
        V8_LINE_SHIFT = 0x40
    };
    if (report.lines && jit_runtime_of((const char *)report.spelling.data) == JIT_V8)
        array_for_each(line, &dump->lines.lines)
            line->offset -= MIN(line->offset, (uint32_t)V8_LINE_SHIFT);
    if (!in.failed)
        jit_map_add(map, &report);
}

static void read_move(struct cursor in, uint64_t time_ns, struct jit_map *map)
{
    cursor_bytes(&in, RECORD_IDS_SIZE);
    uint64_t old_address = cursor_u64(&in), address = cursor_u64(&in), size = cursor_u64(&in);
    if (!in.failed)
        jit_map_move(map, old_address, address, size, time_ns);
}

/* These two are false, with `in` anywhere, if they need more bytes. */
static bool read_header(struct jitdump *dump, struct cursor *in)
{
    struct cursor header = cursor_slice(in, JITDUMP_HEADER_SIZE);
    if (in->failed)
        return false;
    uint32_t magic = cursor_u32(&header);
    cursor_bytes(&header, sizeof(uint32_t)); /* the version */
    uint32_t size = cursor_u32(&header);
    cursor_seek(&header, JITDUMP_HEADER_SIZE - sizeof(uint64_t));
    dump->has_times = !(cursor_u64(&header) & JITDUMP_ARCH_TIMESTAMP);
    dump->is_malformed = magic != JITDUMP_MAGIC || size < JITDUMP_HEADER_SIZE;
    dump->has_header = !dump->is_malformed && cursor_bytes(in, size - JITDUMP_HEADER_SIZE);
    return dump->has_header;
}

static bool read_record(struct jitdump *dump, struct cursor *in, struct jit_map *map)
{
    uint32_t type = cursor_u32(in), size = cursor_u32(in);
    uint64_t time_ns = cursor_u64(in) * dump->has_times;
    dump->is_malformed = !in->failed && size < RECORD_HEADER_SIZE;
    struct cursor body = cursor_slice(in, size - RECORD_HEADER_SIZE);
    if (in->failed)
        return false;
    if (type == RECORD_LOAD)
        read_load(dump, body, time_ns, map);
    else if (type == RECORD_MOVE)
        read_move(body, time_ns, map);
    else if (type == RECORD_LINES)
        read_lines(dump, body);
    return true;
}

size_t jitdump_parse(struct jitdump *dump, struct cursor bytes, struct jit_map *map)
{
    size_t done = 0;
    while (!dump->is_malformed &&
           (dump->has_header ? read_record(dump, &bytes, map) : read_header(dump, &bytes)))
        done = bytes.offset;
    return dump->is_malformed ? bytes.size : done;
}

void ijit_parse(struct cursor body, uint64_t time_ns, struct jit_map *map)
{
    struct jit_lines lines = {0};
    struct jit_report report = {.time_ns = time_ns, .lines = &lines};
    report.address = cursor_varint(&body);
    report.size = cursor_varint(&body);
    report.spelling = next_text(&body);
    report.file = next_text(&body);
    report.module = next_text(&body);
    for (uint32_t start = 0; cursor_left(&body);) {
        uint32_t end = cursor_varint(&body), line = cursor_varint(&body);
        if (end > start)
            array_push(&lines.lines, (struct jit_line){start, line});
        start = MAX(start, end);
    }
    if (!body.failed)
        jit_map_add(map, &report);
    array_deinit(&lines.lines);
}
