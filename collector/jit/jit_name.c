#include "collector/jit/jit_name.h"

#include <ctype.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/text.h"

#define PYTHON_PREFIX "py::"
#define DOTNET_STUB_PREFIX "stub "
#define DIGITS "0123456789"

static const char *const modules[JIT_RUNTIME_COUNT] = {
    [JIT_OTHER] = "[JIT code]",
    [JIT_PYTHON] = "[Python code]",
    [JIT_V8] = "[JavaScript code]",
    [JIT_DOTNET] = "[.NET code]",
};

static const char *const v8_function_tags[] = {
    "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Eval:", "Script:"};
static const char *const v8_other_tags[] = {
    "Builtin:", "BytecodeHandler:", "RegExp:", "Stub:", "Handler:"};

/* What follows the tag, or NULL. A C++ name such as `JS::Call` has none. */
static const char *after_tag(const char *spelling, const char *const *tags, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_starts_with(spelling, tags[i]) && spelling[strlen(tags[i])] != ':')
            return spelling + strlen(tags[i]);
    return NULL;
}

/* In `int64 [Assembly] Space.Class::Method(int64)[Tier]`, where `Space` starts; or NULL. */
static const char *dotnet_class(const char *spelling)
{
    const char *method = strstr(spelling, "::"), *found = NULL;
    if (!method || !strchr(method, '('))
        return NULL;
    for (const char *open = spelling; (open = strstr(open, " [")) && open < method; open++) {
        const char *close = strchr(open, ']');
        if (close && close < method && close[1] == ' ')
            found = close + 2;
    }
    return found;
}

enum jit_runtime jit_runtime_of(const char *spelling)
{
    if (text_starts_with(spelling, PYTHON_PREFIX))
        return JIT_PYTHON;
    if (after_tag(spelling, v8_function_tags, COUNT_OF(v8_function_tags)) ||
        after_tag(spelling, v8_other_tags, COUNT_OF(v8_other_tags)))
        return JIT_V8;
    bool is_stub = text_starts_with(spelling, "stub<") ||
                   (text_starts_with(spelling, DOTNET_STUB_PREFIX) && strchr(spelling, '<'));
    return is_stub || dotnet_class(spelling) ? JIT_DOTNET : JIT_OTHER;
}

enum jit_runtime jit_runtime_of_file(const char *path)
{
    const char *name = path_base_name(path);
    if (text_equals(name, "node") || text_equals(name, "nodejs") ||
        text_starts_with(name, "libnode.so"))
        return JIT_V8;
    if (text_equals(name, "dotnet") || text_equals(name, "libcoreclr.so"))
        return JIT_DOTNET;
    name += text_starts_with(name, "lib") ? strlen("lib") : 0;
    if (!text_starts_with(name, "python"))
        return JIT_OTHER;
    char next = name[strlen("python")];
    return !next || isdigit((unsigned char)next) ? JIT_PYTHON : JIT_OTHER;
}

/* Each text is its own, or NULL for the default. */
struct parts {
    char *name;
    char *full_name;
    char *file;
    uint32_t line;
};

static void parts_deinit(struct parts *parts)
{
    free(parts->name);
    free(parts->full_name);
    free(parts->file);
}

static char *copy_until(const char *start, const char *end)
{
    return string_format("%.*s", (int)(end - start), start);
}

/* `py::Class.method:/path/file.py` */
static void split_python(const char *spelling, struct parts *parts)
{
    const char *name = spelling + strlen(PYTHON_PREFIX), *colon = strchrnul(name, ':');
    parts->name = copy_until(name, colon);
    parts->file = string_copy(colon + (*colon != '\0'));
}

/* Takes a `:NUMBER` off the end. */
static bool cut_number(char *text, uint32_t *number)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, DIGITS)])
        return false;
    *number = strtoul(colon + 1, NULL, 10);
    *colon = '\0';
    return true;
}

/* Both the name and the path may have spaces in them. */
static char *find_space_before_script(char *text)
{
    static const char *const starts[] = {" file://", " node:", " /"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strstr(text, starts[i]))
            return strstr(text, starts[i]);
    return strrchr(text, ' ');
}

/* `JS:*name /path/file.js:LINE:COLUMN`, where the mark tells the tier. */
static void split_v8(const char *spelling, struct parts *parts)
{
    const char *rest = after_tag(spelling, v8_function_tags, COUNT_OF(v8_function_tags));
    if (!rest)
        return;
    rest += *rest && strchr("~^+*", *rest) ? 1 + (rest[1] == '\'') : 0;
    AUTO_FREE char *text = string_copy(rest);
    char *space = find_space_before_script(text);
    uint32_t column = 0;
    if (space && cut_number(space, &parts->line)) {
        column = parts->line;
        cut_number(space, &parts->line);
        *space++ = '\0';
        parts->file =
            string_copy(space + (text_starts_with(space, "file://") ? strlen("file://") : 0));
    }
    bool is_script = text_starts_with(spelling, "Eval:") || text_starts_with(spelling, "Script:");
    parts->name = string_copy(text[0] ? text : is_script ? "(script)" : "(anonymous)");
    /* A file can have many functions of one name. */
    if (parts->file)
        parts->full_name = string_format("%s (%s:%u:%u)", parts->name, path_base_name(parts->file),
                                         parts->line, column);
}

static void split_dotnet(const char *spelling, struct parts *parts)
{
    const char *class = dotnet_class(spelling);
    if (!class)
        return;
    const char *method = strstr(class, "::"), *open = strchr(method, '(');
    const char *close = strrchr(open, ')');
    AUTO_FREE char *parameters = close ? copy_until(open, close + 1) : string_copy("");
    parts->name = string_format("%.*s.%.*s", (int)(method - class), class, (int)(open - method - 2),
                                method + 2);
    parts->full_name = string_format("%s%s", parts->name, parameters);
}

struct code_name *jit_name_get(struct name_pool *pool, const char *spelling, const char *file,
                               const char *module, uint32_t *line)
{
    static void (*const splitters[JIT_RUNTIME_COUNT])(const char *, struct parts *) = {
        [JIT_PYTHON] = split_python, [JIT_V8] = split_v8, [JIT_DOTNET] = split_dotnet};
    CLEANUP(parts_deinit) struct parts parts = {0};
    enum jit_runtime runtime = jit_runtime_of(spelling);
    if (splitters[runtime])
        splitters[runtime](spelling, &parts);
    const char *name = parts.name && parts.name[0] ? parts.name : spelling;
    *line = parts.line;
    return name_pool_get_in_module(pool, module[0] ? module : modules[runtime], name,
                                   parts.full_name ? parts.full_name : name,
                                   parts.file ? parts.file : file);
}
