/* Lines of `root;caller;leaf 12`, with the marks that FlameGraph and async-profiler add. */
#include <ctype.h>
#include <errno.h>
#include <iconv.h>

#include "common/clock.h"
#include "common/intern.h"
#include "common/text.h"
#include "report/imports/formats.h"
#include "result/java_name.h"

#define BLANKS " \t"
#define DIGITS "0123456789"

enum {
    FIRST_LINE_REACH = 16 << 20
};

struct lines {
    struct cursor in;
    struct buffer converted;
    struct buffer line;
    size_t number;
};

static void lines_deinit(struct lines *lines)
{
    buffer_deinit(&lines->converted);
    buffer_deinit(&lines->line);
}

static bool is_utf16(struct cursor bytes)
{
    uint16_t mark = cursor_u16(&bytes);
    return mark == 0xfeff || mark == 0xfffe;
}

/* False if it is not UTF-16 to its end, though it starts so. */
static bool lines_init(struct lines *lines, struct cursor bytes)
{
    *lines = (struct lines){.in = bytes};
    if (!is_utf16(bytes))
        return true;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return false;
    size_t left = bytes.size, room = 2 * left;
    char *from = (char *)bytes.data, *to = (char *)buffer_extend(&lines->converted, room);
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    lines->in = cursor_over(lines->converted.data, lines->converted.size - room);
    return left == 0;
}

/* The next line that is neither blank nor a comment, trimmed; or NULL. */
static char *next_line(struct lines *lines)
{
    while (cursor_left(&lines->in)) {
        const uint8_t *start = lines->in.data + lines->in.offset;
        size_t size = 0, left = cursor_left(&lines->in);
        while (size < left && start[size] != '\n' && start[size] != '\r')
            size++;
        bool is_crlf = size + 1 < left && memcmp(start + size, "\r\n", 2) == 0;
        cursor_bytes(&lines->in, MIN(size + 1 + is_crlf, left));
        lines->number++;
        while (size && isblank(start[size - 1]))
            size--;
        lines->line.size = 0;
        buffer_append(&lines->line, start, size);
        char *line = buffer_text(&lines->line);
        if (strlen(line) < size)
            return line + strlen(line); /* not text, and so no stack */
        /* Files that were joined have a byte order mark each. */
        line += text_starts_with(line, "\xef\xbb\xbf") ? 3 : 0;
        line += strspn(line, BLANKS);
        if (line[0] && !text_starts_with(line, "# "))
            return line;
    }
    return NULL;
}

/* Where the number starts that ends the line after a blank; NULL if there is none. */
static char *find_number(char *line)
{
    char *start = line + strlen(line);
    while (start > line && strchr(DIGITS ".,-", start[-1]))
        start--;
    return start > line && isblank((unsigned char)start[-1]) && strpbrk(start, DIGITS) ? start
                                                                                       : NULL;
}

static bool recognises(struct cursor bytes)
{
    CLEANUP(lines_deinit) struct lines lines;
    lines_init(&lines, cursor_over(bytes.data, MIN(bytes.size, (size_t)FIRST_LINE_REACH)));
    char *line = next_line(&lines);
    return line && find_number(line);
}

/* Cuts the count off the line. */
static bool take_count(char *line, bool is_unfinished, uint64_t *count, struct error *error)
{
    char *number = find_number(line), *end;
    if (!number && is_unfinished)
        return error_set(error, "it is cut short: this last line has no count");
    if (!number)
        return error_set(error, "`%.60s` does not end in a space and a count", line);
    errno = 0;
    *count = strtoull(number, &end, 10);
    /* `1.000` may be one or a thousand. */
    size_t zeroes = *end == '.' ? strspn(end + 1, "0") : 0;
    if (errno || !isdigit((unsigned char)*number) ||
        (*end && (zeroes % 3 == 0 || end[zeroes + 1]))) {
        error_set(error, "the count %.40s is not a whole number in plain digits", number);
        return error_hint(error, "scale the counts to a unit in which they are whole");
    }
    while (number > line && isblank((unsigned char)number[-1]))
        number--;
    *number = '\0';
    return true;
}

struct reader {
    struct import *import;
    struct string_table names;
    ARRAY(uint32_t) frame_of_name;
    struct string_table thread_names;
    uint32_t process;
};

static void reader_deinit(struct reader *reader)
{
    string_table_deinit(&reader->names);
    string_table_deinit(&reader->thread_names);
    array_deinit(&reader->frame_of_name);
}

static uint32_t add_frame(struct import *import, char *name)
{
    static const struct {
        const char *suffix;
        enum function_kind kind;
        struct frame_row row;
    } marks[] = {
        {"_[k]", KIND_KERNEL, {0}},
        {"_[j]", KIND_JAVA, {.tier = TIER_COMPILED}},
        {"_[i]", KIND_JAVA, {.tier = TIER_COMPILED, .inlined = 1}},
        {"_[0]", KIND_JAVA, {.tier = TIER_INTERPRETED}},
        {"_[1]", KIND_JAVA, {.tier = TIER_C1}},
    };
    struct imported_frame frame = {.kind = KIND_NATIVE, .name = name};
    CLEANUP(buffer_deinit) struct buffer dotted = {0};
    for (size_t i = 0; i < COUNT_OF(marks) && frame.kind == KIND_NATIVE; i++) {
        if (text_ends_with(name, marks[i].suffix)) {
            name[strlen(name) - strlen(marks[i].suffix)] = '\0';
            frame.kind = marks[i].kind;
            frame.row = marks[i].row;
        }
    }
    if (frame.kind == KIND_JAVA && name[0] != '[') {
        java_class_name(&dotted, name);
        frame.name = buffer_text(&dotted);
    }
    return import_frame(import, &frame);
}

/* async-profiler starts a stack with `[NAME tid=N]`. Returns 0 for any other frame. */
static uint32_t add_thread(struct reader *reader, char *name)
{
    char *tid = name[0] == '[' ? strstr(name, "tid=") : NULL, *end;
    struct thread_row thread = {.process = reader->process};
    thread.tid = tid ? strtoul(tid + strlen("tid="), &end, 10) : 0;
    if (!thread.tid || !text_equals(end, "]"))
        return 0;
    size_t known = reader->thread_names.strings.count;
    bool is_new = string_table_intern(&reader->thread_names, name) == known;
    if (is_new)
        import_keep(&reader->import->budget, strlen(name) + BYTES_PER_ENTRY);
    tid[tid > name + 1 ? -1 : 0] = '\0';
    return import_thread(reader->import, thread, is_new ? name + 1 : NULL, true);
}

static bool add_stack(struct reader *reader, char *frames, struct sample_row sample,
                      struct error *error)
{
    struct imported_stack stack = {0};
    while (frames && stack.depth <= MAX_IMPORTED_DEPTH &&
           import_budget_holds(&reader->import->budget)) {
        char *name = strsep(&frames, ";");
        uint32_t thread = stack.depth == 0 && frames ? add_thread(reader, name) : 0;
        if (thread)
            sample.thread = thread;
        if (thread || !name[0])
            continue;
        uint32_t id = string_table_intern(&reader->names, name);
        if (id == reader->frame_of_name.count) {
            import_keep(&reader->import->budget, strlen(name) + BYTES_PER_ENTRY);
            array_push(&reader->frame_of_name, add_frame(reader->import, name));
        }
        import_push(reader->import, &stack, reader->frame_of_name.items[id]);
    }
    return import_sample(reader->import, sample, stack, error);
}

/* As `-export collapsed` writes them. */
static const char *unit_of_metric(const char *metric)
{
    if (text_equals(metric, METRIC_CPU_TIME) || text_equals(metric, METRIC_WAIT_TIME))
        return UNIT_NANOSECONDS;
    bool is_bytes = text_equals(metric, METRIC_ALLOCATED) || text_equals(metric, METRIC_LIVE) ||
                    text_equals(metric, METRIC_READ) || text_equals(metric, METRIC_WRITTEN);
    return is_bytes ? UNIT_BYTES : UNIT_EVENTS;
}

static bool read_collapsed(struct cursor bytes, struct import *import, struct error *error)
{
    CLEANUP(lines_deinit) struct lines lines;
    if (!lines_init(&lines, bytes))
        return error_set(error, "it starts as UTF-16, but is cut short or damaged");
    if (!import_begin(import, 0, error))
        return false;
    CLEANUP(reader_deinit) struct reader reader = {.import = import};
    string_table_init(&reader.names);
    string_table_init(&reader.thread_names);
    array_push(&reader.frame_of_name, 0);
    reader.process = import_process(import, (struct process_row){0}, NULL);

    const char *metric = import->request.metric ?: METRIC_SAMPLES, *unit = unit_of_metric(metric);
    uint64_t scale = text_equals(unit, UNIT_NANOSECONDS) ? NS_PER_US : 1;
    struct sample_row sample = {
        .metric = import_metric(import, metric, unit),
        .thread =
            import_thread(import, (struct thread_row){.process = reader.process}, NULL, false),
        .wait = text_equals(metric, METRIC_WAIT_TIME) ? WAIT_OTHER : WAIT_NONE,
    };
    bool all_have_two_counts = true;
    for (char *line; (line = next_line(&lines));) {
        bool is_unfinished = !cursor_left(&lines.in) && !isspace(lines.in.data[lines.in.size - 1]);
        uint64_t count = 0;
        if (!take_count(line, is_unfinished, &count, error))
            return error_prefix(error, "line %zu", lines.number);
        all_have_two_counts &= find_number(line) != NULL;
        sample.weight = count > UINT64_MAX / scale ? UINT64_MAX : count * scale;
        sample.count = text_equals(metric, METRIC_SAMPLES) ? MIN(count, UINT32_MAX) : 0;
        if (!add_stack(&reader, line, sample, error))
            return error_prefix(error, "line %zu", lines.number);
    }
    if (all_have_two_counts)
        import_warn(import, "every line ends in two numbers, as in a differential profile; the "
                            "first was taken for a part of the name");
    return true;
}

const struct import_format import_collapsed = {"collapsed stacks", recognises, read_collapsed};
