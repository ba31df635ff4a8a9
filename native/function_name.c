#include "native/function_name.h"

#include <ctype.h>
#include <setjmp.h>

/* Or libiberty.h declares basename() in a way that clashes with glibc's. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/text.h"

enum {
    /* The demangler takes stack in proportion to its input. Its own limit, 1,024, is too low. */
    MANGLED_LIMIT = 4096,
    /* Back references let a short symbol stand for an exponentially long name. */
    DEMANGLED_LIMIT = 64 << 10,
};

void function_name_deinit(struct function_name *name)
{
    buffer_deinit(&name->name);
    buffer_deinit(&name->full_name);
}

static size_t length_without_version(const char *symbol)
{
    return symbol[0] ? 1 + strcspn(symbol + 1, "@") : 0;
}

static size_t length_without_clone(const char *symbol)
{
    static const char *const suffixes[] = {".cold",        ".isra",   ".constprop",  ".part",
                                           ".lto_priv",    ".llvm",   ".localalias", ".clone",
                                           ".specialized", ".__uniq", ".__part"};
    size_t length = length_without_version(symbol);
    for (size_t dot = 1; dot < length; dot++) {
        /* Rust writes `::` as two dots. */
        if (symbol[dot] != '.' || symbol[dot - 1] == '.')
            continue;
        for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
            size_t end = dot + strlen(suffixes[i]);
            if (text_starts_with(symbol + dot, suffixes[i]) &&
                (end == length || symbol[end] == '.'))
                return dot;
        }
    }
    return length;
}

bool symbol_is_clone(const char *symbol)
{
    return length_without_clone(symbol) < length_without_version(symbol);
}

void function_name_mark_clone(struct function_name *name, const char *symbol)
{
    size_t start = length_without_clone(symbol), end = length_without_version(symbol);
    if (start < end)
        buffer_printf(&name->full_name, " [clone %.*s]", (int)(end - start), symbol + start);
}

struct output {
    struct buffer *text;
    size_t limit;
    jmp_buf overflow;
};

static void append_piece(const char *piece, size_t size, void *argument)
{
    struct output *output = argument;
    if (output->text->size + size > output->limit)
        longjmp(output->overflow, 1);
    buffer_append(output->text, piece, size);
}

typedef int demangler(const char *mangled, int options, demangle_callbackref callback,
                      void *opaque);

static bool run_demangler(demangler *run, const char *mangled, int options, struct buffer *text)
{
    size_t start = text->size;
    struct output output = {.text = text, .limit = start + DEMANGLED_LIMIT};
    if (setjmp(output.overflow) == 0) {
        if (run(mangled, options, append_piece, &output) && text->size > start)
            return true;
    }
    text->size = start;
    return false;
}

/* Rust goes first: its legacy names are valid C++ ones too, with a hash as their last part. */
static bool demangle(const char *mangled, int options, struct buffer *text)
{
    return (text_starts_with(mangled, "_Z") || text_starts_with(mangled, "_R")) &&
           strlen(mangled) <= MANGLED_LIMIT &&
           (run_demangler(rust_demangle_callback, mangled, 0, text) ||
            run_demangler(cplus_demangle_v3_callback, mangled, options | DMGL_NO_RECURSE_LIMIT,
                          text));
}

/* gfortran writes `__module_MOD_procedure`. */
static bool demangle_fortran(const char *symbol, struct function_name *name)
{
    static const char prefix[] = "__", separator[] = "_MOD_";
    const char *module = text_starts_with(symbol, prefix) ? symbol + strlen(prefix) : "";
    const char *end = islower((unsigned char)*module) ? strstr(module, separator) : NULL;
    if (!end || !end[strlen(separator)])
        return false;
    AUTO_FREE char *text =
        string_format("%.*s::%s", (int)(end - module), module, end + strlen(separator));
    buffer_append_text(&name->name, text);
    buffer_append_text(&name->full_name, text);
    return true;
}

static bool name_plain_function(struct function_name *name, const char *base)
{
    if (demangle_fortran(base, name))
        return true;
    bool is_mangled = demangle(base, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP, &name->full_name);
    if (!is_mangled)
        buffer_append_text(&name->full_name, base);
    if (!is_mangled || !demangle(base, DMGL_ANSI | DMGL_RET_DROP, &name->name))
        buffer_append_text(&name->name, base);
    return is_mangled;
}

void function_name_mark_region(struct function_name *name, const char *construct, const char *place)
{
    buffer_printf(&name->name, "$omp$%s@%s", construct, place);
    buffer_printf(&name->full_name, "$omp$%s@%s", construct, place);
}

bool function_name_from_symbol(struct function_name *name, const char *symbol)
{
    AUTO_FREE char *base = string_format("%.*s", (int)length_without_clone(symbol), symbol);
    char *region = strstr(base, GCC_REGION_MARK);
    if (!region)
        return name_plain_function(name, base);
    /* Without a line, the compiler's number tells the regions of a function apart. */
    AUTO_FREE char *place = string_format("#%s", region + strlen(GCC_REGION_MARK));
    *region = '\0';
    name_plain_function(name, base);
    function_name_mark_region(name, "parallel", place);
    return true;
}
