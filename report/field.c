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
    [FIELD_CLASS] = {"class", "Class", .audience = IN_ALL},
    [FIELD_PACKAGE] = {"java-package", "Java Package", .audience = IN_ALL},
    [FIELD_SOURCE_FILE] = {"file", "Source File", .audience = IN_ALL},
    [FIELD_ADDRESS] = {"address", "Address", .audience = IN_ALL},
    [FIELD_THREAD] = {"thread", "Thread", .audience = IN_ALL},
    [FIELD_TID] = {"tid", "TID", .audience = IN_CSV | IN_DATA},
    [FIELD_THREAD_KIND] = {"thread-kind", "Thread Kind", .audience = IN_ALL},
    [FIELD_PROCESS] = {"process", "Process", .audience = IN_ALL},
    [FIELD_PID] = {"pid", "PID", .audience = IN_ALL},
    [FIELD_CONTAINER] = {"container", "Container", .audience = IN_ALL},
    [FIELD_RANK] = {"rank", "Rank", .audience = IN_ALL},
    [FIELD_TASK] = {"task", "Task", .audience = IN_ALL},
    [FIELD_CPU] = {"cpuid", "Logical Core", .audience = IN_ALL},
    [FIELD_SYNC_OBJECT] = {"sync-obj", "Sync Object", .audience = IN_ALL},
    [FIELD_OBJECT_TYPE] = {"object-type", "Object Type", .audience = IN_ALL},
    [FIELD_IO_FILE] = {"io-file", "File", .audience = IN_ALL},
    [FIELD_WAIT_KIND] = {"wait-kind", "Wait Kind", .audience = IN_ALL},
    [FIELD_HOLDER] = {"holder", "Holder", .audience = IN_ALL},
    [FIELD_HOLDER_TID] = {"holder-tid", "Holder TID", .audience = IN_CSV | IN_DATA},
};

static const char *const thread_kind_names[THREAD_KIND_COUNT] = {
    [THREAD_APPLICATION] = "application",
    [THREAD_JIT] = "JIT",
    [THREAD_GC] = "GC",
    [THREAD_JVM_OTHER] = "other JVM",
};

static const char *const wait_kind_names[WAIT_KIND_COUNT] = {
    [WAIT_NONE] = "running", [WAIT_LOCK] = "lock", [WAIT_SLEEP] = "sleep", [WAIT_IO] = "io",
    [WAIT_CPU] = "cpu",      [WAIT_IDLE] = "idle", [WAIT_OTHER] = "other",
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
    *describer = (struct describer){.result = result,
                                    .is_overloaded = find_overloads(result),
                                    .name_count = result->strings.strings.count};
    string_table_init(&describer->texts);
}

void describer_deinit(struct describer *describer)
{
    source_finder_destroy(describer->sources);
    string_table_deinit(&describer->texts);
    free(describer->is_overloaded);
}

const char *describer_keep(struct describer *describer, const char *text)
{
    return string_table_at(&describer->texts, string_table_intern(&describer->texts, text));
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
    const char *kept = describer_keep(describer, text);
    free(text);
    return kept;
}

static struct cell name_prefix(struct describer *describer, uint32_t frame, size_t length,
                               const char *if_none)
{
    const char *name = frame_owner_name(describer->result, frame);
    return cell_text(length ? describer_format(describer, "%.*s", (int)length, name) : if_none);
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
        return cell_text(name_or_unknown(result, function->name < describer->name_count &&
                                                         describer->is_overloaded[function->name]
                                                     ? full_name
                                                     : function->name));
    case FIELD_FULL_NAME:
        return cell_text(name_or_unknown(result, full_name));
    case FIELD_KIND:
        return cell_text(frame_kind_name(result, id));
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
    case FIELD_CLASS:
        return name_prefix(describer, id, frame_class_length(result, id), "[No class]");
    case FIELD_PACKAGE:
        return name_prefix(describer, id, frame_package_length(result, id),
                           function->kind == KIND_JAVA ? "[Default package]" : "[Not Java]");
    case FIELD_SOURCE_FILE:
        return cell_text(name_or_unknown(result, frame_line_file(result, id)));
    case FIELD_SOURCE_NAME:
        return cell_text(path_base_name(result_string(result, frame_line_file(result, id))));
    case FIELD_ADDRESS:
        return known_number(CELL_ADDRESS, frame->address);
    default:
        return EMPTY_CELL;
    }
}

static struct cell text_or(const char *text, const char *fallback)
{
    return cell_text(text && *text ? text : fallback);
}

static struct cell thread_name(const struct result *result, uint32_t thread)
{
    return cell_text(name_or_unknown(result, result_thread_name(result, thread)->name));
}

static struct cell thread_label(struct describer *describer, uint32_t thread)
{
    const struct result *result = describer->result;
    return cell_text(describer_format(describer, "%s (TID: %u)", thread_name(result, thread).text,
                                      result_thread(result, thread)->tid));
}

struct cell field_cell(struct describer *describer, enum field field, struct subject subject)
{
    const struct result *result = describer->result;
    const struct thread_row *thread = result_thread(result, subject.thread);
    const struct traits *traits = &subject.traits;

    switch (field) {
    case FIELD_THREAD:
        return thread_label(describer, subject.thread);
    case FIELD_THREAD_NAME:
        return thread_name(result, subject.thread);
    case FIELD_TID:
        return known_number(CELL_INTEGER, thread->tid);
    case FIELD_THREAD_KIND:
        return cell_text(thread_kind_names[result_thread_name(result, subject.thread)->kind]);
    case FIELD_PROCESS:
        return cell_text(process_name(result, thread->process));
    case FIELD_PID:
        return known_number(CELL_INTEGER, result_process(result, thread->process)->pid);
    case FIELD_CONTAINER:
        return text_or(result_fact(result, thread->process, FACT_CONTAINER), "[Host]");
    case FIELD_RANK:
        return text_or(process_rank(result, thread->process), "[No rank]");
    case FIELD_TASK:
        return text_or(result_string(result, traits->task), NO_TASK);
    case FIELD_CPU:
        return cell_text(describer_format(describer, "cpu_%u", traits->cpu));
    case FIELD_CPU_NUMBER:
        return cell_number(CELL_INTEGER, traits->cpu);
    case FIELD_SYNC_OBJECT:
    case FIELD_OBJECT_TYPE:
    case FIELD_IO_FILE:
        return text_or(result_string(result, traits->object), "[None]");
    case FIELD_WAIT_KIND:
        return cell_text(wait_kind_names[traits->wait]);
    case FIELD_HOLDER:
        return traits->peer ? thread_label(describer, traits->peer) : cell_text(FUNCTION_UNKNOWN);
    case FIELD_HOLDER_NAME:
        return thread_name(result, traits->peer);
    case FIELD_HOLDER_TID:
        return known_number(CELL_INTEGER, result_thread(result, traits->peer)->tid);
    default:
        return frame_cell(describer, field, subject.frame);
    }
}

struct column field_column(enum field field)
{
    return columns[field];
}
