#include "report/user_code.h"

#include "common/text.h"
#include "report/field.h"
#include "result/vocabulary.h"

/* javac and its like are applications, though they come with the JDK. */
#define JDK_TOOLS_PACKAGE "com.sun.tools."

static const char *const runtime_packages[] = {
    "java.",        "javax.", "jdk.",    "sun.",          "com.sun.",
    "kotlin.",      "scala.", "groovy.", "clojure.lang.", "org.codehaus.groovy.",
    "clojure.core",
};
static const char *const system_folders[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"};
static const char *const system_libraries[] = {"libc.so", "libm.so",    "libstdc++.",   "libgcc_s.",
                                               "ld-",     "libpthread", "libprofagent."};

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_starts_with(text, prefixes[i]))
            return true;
    return false;
}

/* A JDK is known by its HOME/lib/server/libjvm.so, or HOME/jre/lib/amd64/server/libjvm.so. */
static void disown_jdk(const struct result *result, const char *libjvm, bool *is_own)
{
    const char *end = NULL;
    for (const char *lib = libjvm; (lib = strstr(lib, "/lib/")); lib++)
        end = lib;
    AUTO_FREE char *home = string_format("%.*s/", end ? (int)(end - libjvm) : 0, libjvm);
    if (text_ends_with(home, "/jre/"))
        home[strlen(home) - strlen("jre/")] = '\0';
    for (uint32_t id = 1; id < result_row_count(result, TABLE_MODULES); id++) {
        const char *path = result_string(result, result_module(result, id)->path);
        if (end ? text_starts_with(path, home) : path == libjvm)
            is_own[id] = false;
    }
}

static bool *find_own_modules(const struct result *result)
{
    const char *target = result_fact(result, 0, FACT_TARGET);
    size_t count = result_row_count(result, TABLE_MODULES);
    bool *is_own = alloc_zeroed(count, sizeof(bool));
    for (uint32_t id = 1; id < count; id++) {
        const char *path = result_string(result, result_module(result, id)->path);
        is_own[id] =
            *path == '/' && !starts_with_any(path, system_folders, COUNT_OF(system_folders)) &&
            !starts_with_any(path_base_name(path), system_libraries, COUNT_OF(system_libraries));
    }
    for (uint32_t id = 1; id < count; id++) {
        const char *path = result_string(result, result_module(result, id)->path);
        if (text_ends_with(path, "/libjvm.so"))
            disown_jdk(result, path, is_own);
        /* The collector is in every profile of the whole system. */
        if (text_ends_with(path, "/bin/prof") && target && text_equals(target, "system"))
            is_own[id] = false;
    }
    return is_own;
}

static bool is_own_function(const struct result *result, const bool *is_own_module, uint32_t frame)
{
    const struct function_row *function = frame_function(result, frame);
    const char *name = frame_owner_name(result, frame);
    if (text_equals(name, FUNCTION_UNKNOWN))
        return false;
    if (function->kind == KIND_JAVA)
        return (text_starts_with(name, JDK_TOOLS_PACKAGE) ||
                !starts_with_any(name, runtime_packages, COUNT_OF(runtime_packages))) &&
               !strstr(name, "$$Lambda");
    return function->kind == KIND_NATIVE && is_own_module[result_frame(result, frame)->module] &&
           !text_equals(name, "_start") && !text_starts_with(name, "__libc_") &&
           !text_ends_with(name, "@plt");
}

bool *find_user_frames(const struct result *result)
{
    AUTO_FREE bool *is_own_module = find_own_modules(result);
    size_t count = result_row_count(result, TABLE_FRAMES);
    bool *is_user = alloc_zeroed(count, sizeof(bool));
    for (uint32_t id = 1; id < count; id++)
        is_user[id] = is_own_function(result, is_own_module, id);
    return is_user;
}
