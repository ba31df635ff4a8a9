#include "report/naming.h"

#include "common/text.h"
#include "report/source/loop_name.h"
#include "result/vocabulary.h"

static const char *const kind_names[KIND_COUNT] = {
    [KIND_NATIVE] = "native", [KIND_JAVA] = "java",     [KIND_KERNEL] = "kernel",
    [KIND_STUB] = "stub",     [KIND_MARKER] = "marker",
};

static const char *const tier_names[TIER_COUNT] = {
    [TIER_NONE] = FUNCTION_UNKNOWN,
    [TIER_INTERPRETED] = "interpreted",
    [TIER_C1] = "C1",
    [TIER_C2] = "C2",
    [TIER_COMPILED] = "compiled",
    [TIER_NATIVE_WRAPPER] = "native wrapper",
};

const char *name_or_unknown(const struct result *result, uint32_t name)
{
    return name ? result_string(result, name) : FUNCTION_UNKNOWN;
}

const char *frame_kind_name(const struct result *result, uint32_t frame)
{
    return kind_names[frame_function(result, frame)->kind];
}

const char *frame_function_name(const struct result *result, uint32_t frame)
{
    return name_or_unknown(result, frame_function(result, frame)->name);
}

const char *process_name(const struct result *result, uint32_t process)
{
    const char *name = process ? result_fact(result, process, FACT_NAME) : NULL;
    return name && *name ? name : FUNCTION_UNKNOWN;
}

const char *process_rank(const struct result *result, uint32_t process)
{
    /* Facts are in the order of their parts, and a part's own come early. */
    const struct fact_row *facts = result->tables[TABLE_FACTS].rows;
    size_t count = result_row_count(result, TABLE_FACTS), first = 1;
    uint32_t part = result_process(result, process)->part;
    for (size_t end = count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (facts[middle].part < part)
            first = middle + 1;
        else
            end = middle;
    }
    for (size_t id = first; id < count && facts[id].part == part; id++)
        if (!facts[id].process && text_equals(result_string(result, facts[id].key), FACT_RANK))
            return result_string(result, facts[id].value);
    return NULL;
}

uint32_t frame_line_file(const struct result *result, uint32_t frame)
{
    uint32_t file = result_frame(result, frame)->file;
    return file ? file : frame_function(result, frame)->file;
}

const char *frame_tier_name(const struct result *result, uint32_t frame)
{
    uint32_t kind = frame_function(result, frame)->kind;
    if (kind == KIND_JAVA)
        return tier_names[result_frame(result, frame)->tier];
    return !frame || kind == KIND_MARKER ? tier_names[TIER_NONE] : kind_names[kind];
}

/* What precedes the last `::` that is outside brackets, and not in the name of an operator. */
static size_t native_scope_length(const char *name)
{
    size_t length = 0, depth = 0;
    for (const char *next = name; *next; next++) {
        if (strchr("<({", *next)) {
            depth++;
        } else if (strchr(">)}", *next)) {
            depth -= depth > 0;
        } else if (!depth && text_starts_with(next, "::")) {
            length = next - name;
            if (text_starts_with(next, "::operator"))
                break;
        }
    }
    return length;
}

static size_t length_before_last_dot(const char *name, size_t length)
{
    const char *dot = memrchr(name, '.', length);
    return dot ? dot - name : 0;
}

const char *frame_owner_name(const struct result *result, uint32_t frame)
{
    return name_outside_loop(frame_function_name(result, frame));
}

size_t frame_class_length(const struct result *result, uint32_t frame)
{
    const char *name = frame_owner_name(result, frame);
    return frame_function(result, frame)->kind == KIND_JAVA
               ? length_before_last_dot(name, strlen(name))
               : native_scope_length(name);
}

size_t frame_package_length(const struct result *result, uint32_t frame)
{
    if (frame_function(result, frame)->kind != KIND_JAVA)
        return 0;
    return length_before_last_dot(frame_owner_name(result, frame),
                                  frame_class_length(result, frame));
}
