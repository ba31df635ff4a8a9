#include "report/field.h"

#include <stdarg.h>

#include "common/text.h"
#include "result/vocabulary.h"

static const struct column columns[FIELD_COUNT] = {
    [FIELD_FUNCTION] = {"function", "Function", .audience = IN_CSV | IN_DATA, .role = ROLE_NAME},
    [FIELD_FUNCTION_LABEL] = {"function", "Function", .audience = IN_TEXT},
    [FIELD_FULL_NAME] = {"full-name", "Function (Full)", .audience = IN_CSV | IN_DATA,
                         .role = ROLE_ID},
    [FIELD_KIND] = {"kind", "Kind", .audience = IN_DATA},
    [FIELD_FILE] = {"file", "Source File", .audience = IN_ALL},
    [FIELD_PATH] = {"path", "Source Path", .audience = IN_DATA},
    [FIELD_START_ADDRESS] = {"start-address", "Start Address", .audience = IN_CSV | IN_DATA},
    [FIELD_MODULE] = {"module", "Module", .audience = IN_ALL, .role = ROLE_DETAIL},
    [FIELD_MODULE_PATH] = {"module-path", "Module Path", .audience = IN_ALL},
    [FIELD_LINE] = {"line", "Source Line", .audience = IN_CSV | IN_DATA},
    [FIELD_LINE_LABEL] = {"line", "Source Line", .audience = IN_TEXT},
    [FIELD_LINE_FILE] = {"file", "Source File", .audience = IN_CSV | IN_DATA},
    [FIELD_LINE_PATH] = {"path", "Source Path", .audience = IN_DATA},
    [FIELD_TIER] = {"tier", "Tier", .audience = IN_ALL},
    [FIELD_THREAD] = {"thread", "Thread", .audience = IN_ALL},
    [FIELD_TID] = {"tid", "TID", .audience = IN_CSV | IN_DATA},
    [FIELD_THREAD_KIND] = {"thread-kind", "Thread Kind", .audience = IN_ALL},
    [FIELD_PROCESS] = {"process", "Process", .audience = IN_ALL},
    [FIELD_PID] = {"pid", "PID", .audience = IN_ALL},
    [FIELD_TASK] = {"task", "Task", .audience = IN_ALL},
};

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

static const char *const thread_kind_names[THREAD_KIND_COUNT] = {
    [THREAD_APPLICATION] = "application",
    [THREAD_JIT] = "JIT",
    [THREAD_GC] = "GC",
    [THREAD_JVM_OTHER] = "other JVM",
};

static bool *find_overloads(const struct result *result)
{
    bool *is_overloaded = alloc_zeroed(result->strings.strings.count, sizeof(bool));
    AUTO_FREE uint32_t *full_names = alloc_zeroed(result->strings.strings.count, sizeof(uint32_t));
    for (uint32_t id = 1; id < result_row_count(result, TABLE_FUNCTIONS); id++) {
        const struct function_row *function = result_function(result, id);
        if (!full_names[function->name])
            full_names[function->name] = function->full_name;
        else if (function->full_name && full_names[function->name] != function->full_name)
            is_overloaded[function->name] = true;
    }
    return is_overloaded;
}

void describer_init(struct describer *describer, const struct result *result)
{
    *describer = (struct describer){.result = result, .is_overloaded = find_overloads(result)};
    string_table_init(&describer->texts);
}

void describer_deinit(struct describer *describer)
{
    source_finder_destroy(describer->sources);
    string_table_deinit(&describer->texts);
    free(describer->is_overloaded);
}

const char *describer_format(struct describer *describer, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return "";
    uint32_t id = string_table_intern(&describer->texts, text);
    free(text);
    return string_table_at(&describer->texts, id);
}

static const char *name_or_unknown(const struct result *result, uint32_t name)
{
    return name ? result_string(result, name) : FUNCTION_UNKNOWN;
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

static struct cell known_number(enum cell_type type, uint64_t number)
{
    return number ? cell_number(type, number) : EMPTY_CELL;
}

static struct cell source_path(struct describer *describer, uint32_t file, uint32_t frame)
{
    if (!describer->sources)
        return EMPTY_CELL;
    bool is_java = frame_function(describer->result, frame)->kind == KIND_JAVA;
    return cell_text(source_finder_find(describer->sources, file, is_java));
}

static const char *line_label(struct describer *describer, uint32_t frame)
{
    const struct result *result = describer->result;
    uint32_t file = frame_line_file(result, frame), line = result_frame(result, frame)->line;
    if (!line)
        return describer_format(describer, "%s (no line)", frame_function_name(result, frame));
    return describer_format(describer, "%s:%u", path_base_name(name_or_unknown(result, file)),
                            line);
}

static struct cell frame_cell(struct describer *describer, enum field field, uint32_t id)
{
    const struct result *result = describer->result;
    const struct frame_row *frame = result_frame(result, id);
    const struct function_row *function = frame_function(result, id);
    const struct module_row *module = result_module(result, frame->module);
    uint32_t full_name = function->full_name ? function->full_name : function->name;

    switch (field) {
    case FIELD_FUNCTION:
        return cell_text(name_or_unknown(result, function->name));
    case FIELD_FUNCTION_LABEL:
        return cell_text(name_or_unknown(
            result, describer->is_overloaded[function->name] ? full_name : function->name));
    case FIELD_FULL_NAME:
        return cell_text(name_or_unknown(result, full_name));
    case FIELD_KIND:
        return cell_text(kind_names[function->kind]);
    case FIELD_FILE:
        return cell_text(result_string(result, function->file));
    case FIELD_PATH:
        return source_path(describer, function->file, id);
    case FIELD_START_ADDRESS:
        return known_number(CELL_ADDRESS, function->start_address);
    case FIELD_MODULE:
        return function->kind == KIND_MARKER ? EMPTY_CELL
                                             : cell_text(name_or_unknown(result, module->name));
    case FIELD_MODULE_PATH:
        return cell_text(result_string(result, module->path));
    case FIELD_LINE:
        return known_number(CELL_INTEGER, frame->line);
    case FIELD_LINE_LABEL:
        return cell_text(line_label(describer, id));
    case FIELD_LINE_FILE:
        return cell_text(result_string(result, frame_line_file(result, id)));
    case FIELD_LINE_PATH:
        return source_path(describer, frame_line_file(result, id), id);
    case FIELD_TIER:
        return cell_text(frame_tier_name(result, id));
    default:
        return EMPTY_CELL;
    }
}

struct cell field_cell(struct describer *describer, enum field field, struct subject subject)
{
    const struct result *result = describer->result;
    const struct thread_row *thread = result_thread(result, subject.thread);

    switch (field) {
    case FIELD_THREAD:
        return cell_text(describer_format(
            describer, "%s (TID: %u)",
            name_or_unknown(result, result_thread_name(result, subject.thread)->name),
            thread->tid));
    case FIELD_TID:
        return known_number(CELL_INTEGER, thread->tid);
    case FIELD_THREAD_KIND:
        return cell_text(thread_kind_names[result_thread_name(result, subject.thread)->kind]);
    case FIELD_PROCESS:
        return cell_text(process_name(result, thread->process));
    case FIELD_PID:
        return known_number(CELL_INTEGER, result_process(result, thread->process)->pid);
    case FIELD_TASK:
        return cell_text(subject.task ? result_string(result, subject.task) : NO_TASK);
    default:
        return frame_cell(describer, field, subject.frame);
    }
}

struct column field_column(enum field field)
{
    return columns[field];
}
