#include "report/imports/jfr_stacks.h"

#include "common/text.h"
#include "report/jfr_names.h"
#include "result/java_name.h"

/* Its texts lie in `names`. */
struct method {
    struct imported_frame frame;
    char names[];
};

void jfr_stacks_deinit(struct jfr_stacks *stacks)
{
    map_deinit_values(&stacks->stacks);
    map_deinit_values(&stacks->methods);
    map_deinit_values(&stacks->threads);
    buffer_deinit(&stacks->text);
}

/* JFR has no file names. Nearly every class is in the file of its outermost class. */
static char *likely_source_file(const char *class_name)
{
    const char *simple = path_base_name(class_name);
    if (strstr(class_name, "$$") || strstr(class_name, "0x") || simple[0] == '$')
        return string_copy("");
    return string_format("%.*s.java", (int)strcspn(simple, "$"), simple);
}

/* The JDK ends the name of a hidden class with its hash, after its address or in place of it. */
static void drop_class_hash(char *class_name)
{
    char *end = class_name + strlen(class_name), *digits = end;
    while (digits > class_name && strchr("0123456789", digits[-1]))
        digits--;
    if (digits < end && digits > class_name && strchr("/.", digits[-1]))
        digits[-1] = '\0';
}

/* The length of a native name without what tells overloads apart. */
static size_t length_without_parameters(const char *name)
{
    size_t length = (strstr(name, " [clone ") ?: name + strlen(name)) - name;
    const char *end = memrchr(name, ')', length);
    if (!end || (end[1] && end[1] != ' ') || text_ends_with(name, "operator()"))
        return length;
    for (size_t depth = 0; end > name; end--) {
        depth += (*end == ')') - (*end == '(');
        if (depth == 0)
            return end[-1] == ' ' ? length : (size_t)(end - name);
    }
    return length;
}

static struct method *describe_method(struct import *import, struct jfr_value value)
{
    CLEANUP(buffer_deinit) struct buffer holder = {0}, name = {0}, signature = {0}, names = {0};
    char *class_name = jfr_text(jfr_get(jfr_get(value, "type"), "name"), &holder);
    drop_class_hash(class_name);
    AUTO_FREE char *file = likely_source_file(class_name);
    struct java_method_spelling spelling = {class_name, jfr_text(jfr_get(value, "name"), &name),
                                            jfr_text(jfr_get(value, "descriptor"), &signature),
                                            file};
    enum function_kind kind = KIND_JAVA;
    if (text_equals(spelling.signature, JFR_KERNEL_SIGNATURE))
        kind = KIND_KERNEL;
    else if (text_equals(spelling.signature, JFR_NATIVE_SIGNATURE) ||
             !java_method_names(&names, &spelling))
        kind = text_equals(class_name, JFR_STUB_CLASS) ? KIND_STUB : KIND_NATIVE;
    if (kind != KIND_JAVA) {
        names.size = 0;
        buffer_printf(&names, "%.*s%c%s%c%s%c", (int)length_without_parameters(spelling.name),
                      spelling.name, 0, spelling.name, 0,
                      jfr_text(jfr_get(jfr_get(value, "type"), "name"), &holder), 0);
    }

    struct method *method = alloc_zeroed(1, sizeof(*method) + names.size);
    const char *short_name = memcpy(method->names, names.data, names.size);
    const char *full_name = short_name + strlen(short_name) + 1;
    method->frame =
        (struct imported_frame){.kind = kind, .name = short_name, .full_name = full_name};
    *(kind == KIND_JAVA ? &method->frame.file : &method->frame.module) =
        full_name + strlen(full_name) + 1;
    method->frame.row.function = import_function(import, &method->frame);
    import_keep(&import->budget, sizeof(*method) + names.size + BYTES_PER_ENTRY);
    return method;
}

static enum tier tier_of(const char *frame_type)
{
    if (text_equals(frame_type, JFR_FRAME_INTERPRETED))
        return TIER_INTERPRETED;
    if (text_equals(frame_type, JFR_FRAME_NATIVE))
        return TIER_NATIVE_WRAPPER;
    return text_equals(frame_type, "C1 compiled") ? TIER_C1 : TIER_COMPILED;
}

static uint32_t add_frame(struct jfr_stacks *stacks, struct jfr_value value)
{
    struct jfr_value method_value = jfr_get(value, "method");
    struct method *method = map_get(&stacks->methods, jfr_place(method_value));
    if (!method) {
        method = describe_method(stacks->import, method_value);
        map_put(&stacks->methods, jfr_place(method_value), method);
    }
    struct imported_frame frame = method->frame;
    const char *type = jfr_text(jfr_get(value, "type"), &stacks->text);
    frame.row.line = MAX((int32_t)jfr_number(jfr_get(value, "lineNumber")), 0);
    frame.row.inlined = text_equals(type, JFR_FRAME_INLINED);
    if (frame.kind == KIND_JAVA) {
        frame.row.tier = tier_of(type);
        frame.row.bytecode = 1U + MAX((int32_t)jfr_number(jfr_get(value, "bytecodeIndex")), -1);
    }
    return import_frame(stacks->import, &frame);
}

struct imported_stack jfr_stack(struct jfr_stacks *stacks, struct jfr_value trace)
{
    const struct imported_stack *known = map_get(&stacks->stacks, jfr_place(trace));
    if (known)
        return *known;
    ARRAY(uint32_t) frames = {0};
    struct jfr_value frame = jfr_get(trace, "frames");
    bool is_list = frame.type && frame.field->is_array && !frame.field->is_constant;
    for (uint64_t left = is_list ? jfr_varint(&frame.in) : 0; left && !frame.in.failed; left--) {
        if (frames.count > MAX_IMPORTED_DEPTH || !import_budget_holds(&stacks->import->budget))
            break;
        array_push(&frames, add_frame(stacks, frame));
        jfr_skip(&frame.in, frame.type);
    }
    struct imported_stack stack = {0};
    if (frames.count && jfr_number(jfr_get(trace, "truncated")))
        import_push(stacks->import, &stack, stacks->import->truncated_frame);
    while (frames.count)
        import_push(stacks->import, &stack, frames.items[--frames.count]);
    array_deinit(&frames);
    import_keep(&stacks->import->budget, sizeof(stack) + BYTES_PER_ENTRY);
    map_put(&stacks->stacks, jfr_place(trace), alloc_copy(&stack, sizeof(stack)));
    return stack;
}

uint32_t jfr_thread(struct jfr_stacks *stacks, struct jfr_value thread)
{
    const uint32_t *known = map_get(&stacks->threads, jfr_place(thread));
    if (known)
        return *known;
    const char *name = jfr_text(jfr_get(thread, "javaName"), &stacks->text);
    if (!name[0])
        name = jfr_text(jfr_get(thread, "osName"), &stacks->text);
    struct thread_row row = {.process = stacks->process};
    row.tid = MAX(jfr_number(jfr_get(thread, "osThreadId")), 0);
    if (!row.tid) {
        /* A virtual thread has only Java's id. The start keeps it apart from the kernel's ids. */
        row.tid = jfr_number(jfr_get(thread, "javaThreadId"));
        row.start_us = 1;
    }
    uint32_t id = import_thread(stacks->import, row, name, true);
    map_put(&stacks->threads, jfr_place(thread), alloc_copy(&id, sizeof(id)));
    return id;
}

uint32_t jfr_object_name(struct jfr_stacks *stacks, struct jfr_value object)
{
    struct jfr_value class_name = jfr_get(object, "name");
    if (!class_name.type)
        return import_string(stacks->import, jfr_text(object, &stacks->text));
    CLEANUP(buffer_deinit) struct buffer name = {0};
    char *spelling = jfr_text(class_name, &stacks->text);
    drop_class_hash(spelling);
    java_class_name(&name, spelling);
    return import_string(stacks->import, buffer_text(&name));
}
