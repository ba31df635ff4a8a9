/* A stored name is untrusted: a relative one never leads out of the folder that is searched. */
#include "report/source_finder.h"

#include <limits.h>
#include <sys/stat.h>

#include "common/map.h"
#include "common/text.h"
#include "report/source/source_access.h"
#include "report/source/source_jars.h"
#include "result/finalize.h"
#include "result/vocabulary.h"

enum {
    MAX_SUBFOLDERS = 200
};

static const char *const layouts[] = {
    "",
    "/src",
    "/src/main/java",
    "/src/test/java",
    "/src/main/kotlin",
    "/src/test/kotlin",
    "/src/main/scala",
    "/src/main/groovy",
};

struct folder_list {
    char **items;
    size_t count;
    size_t capacity;
};

struct search_root {
    char *path;
    bool is_given;              /* by -source-search-dir, now or for the collection */
    struct folder_list own;     /* the layouts that it has */
    struct folder_list modules; /* those that its subfolders have */
};

struct source_finder {
    const struct result *result;
    ARRAY(struct search_root) roots;
    struct map answers; /* "" for a file that was not found */
    struct source_access access;
    struct source_jars jars; /* at first just those that the user named */
    bool has_all_jars;
    char *origin; /* of the text that was last read */
};

static bool has_type(const char *path, mode_t type)
{
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type;
}

static void add_layouts(struct folder_list *folders, const char *project)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        AUTO_FREE char *path = string_format("%s%s", project, layouts[i]);
        if (has_type(path, S_IFDIR))
            array_push(folders, TAKE(path));
        else if (i <= 1)
            return; /* the rest lie inside this one */
    }
}

static int may_be_module(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN);
}

static void add_root(struct source_finder *finder, const char *dir, bool is_given)
{
    struct search_root root = {.path = dir ? realpath(dir, NULL) : NULL, .is_given = is_given};
    if (!root.path)
        return;
    if (has_type(root.path, S_IFREG)) {
        source_jars_add(&finder->jars, root.path);
        free(root.path);
        return;
    }
    if (text_equals(root.path, "/"))
        root.path[0] = '\0';
    add_layouts(&root.own, root.path);

    struct dirent **entries = NULL;
    int count = scandir(dir, &entries, may_be_module, alphasort);
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *module = string_format("%s/%s", root.path, entries[i]->d_name);
        if (count <= MAX_SUBFOLDERS)
            add_layouts(&root.modules, module);
        free(entries[i]);
    }
    free(entries);
    array_push(&finder->roots, root);
}

struct source_finder *source_finder_create(const struct result *result,
                                           const char *const *search_dirs)
{
    struct source_finder *finder = NEW(struct source_finder);
    finder->result = result;
    for (; search_dirs && *search_dirs; search_dirs++) {
        source_access_trust(&finder->access, *search_dirs);
        add_root(finder, *search_dirs, true);
    }
    AUTO_FREE char *dirs =
        string_format("%s:%s", result_fact(result, 0, FACT_LATER_SOURCE_DIRS) ?: "",
                      result_fact(result, 0, FACT_SOURCE_DIRS) ?: "");
    for (char *rest = dirs, *dir; (dir = strsep(&rest, ":"));)
        add_root(finder, dir, true);
    add_root(finder, result_fact(result, 0, FACT_WORKING_DIR), false);

    /* The root is where a service starts, and no choice of the user's. */
    AUTO_FREE char *current = realpath(".", NULL);
    if (current && !text_equals(current, "/")) {
        source_access_trust(&finder->access, current);
        add_root(finder, current, false);
    }
    return finder;
}

void source_finder_confine(struct source_finder *finder)
{
    finder->access.is_confined = true;
}

static void folder_list_deinit(struct folder_list *folders)
{
    array_for_each(folder, folders)
        free(*folder);
    array_deinit(folders);
}

void source_finder_destroy(struct source_finder *finder)
{
    if (!finder)
        return;
    array_for_each(root, &finder->roots) {
        free(root->path);
        folder_list_deinit(&root->own);
        folder_list_deinit(&root->modules);
    }
    array_deinit(&finder->roots);
    map_deinit_values(&finder->answers);
    source_access_deinit(&finder->access);
    source_jars_deinit(&finder->jars);
    free(finder->origin);
    free(finder);
}

/* The name as "/a/b", without `.` and `..`. A `..` at the top stays there, as at a system's root.
 */
static char *confine(const char *name)
{
    struct buffer path = {0};
    for (size_t length; *name; name += length + (name[length] == '/')) {
        length = strcspn(name, "/");
        if (length == 2 && text_starts_with(name, "..")) {
            while (path.size && path.data[--path.size] != '/')
                continue;
        } else if (length > 1 || (length == 1 && *name != '.')) {
            buffer_append_byte(&path, '/');
            buffer_append(&path, name, length);
        }
    }
    return buffer_take_text(&path);
}

static char *file_in(const char *folder, const char *name)
{
    AUTO_FREE char *path = string_format("%s%s", folder, name);
    return has_type(path, S_IFREG) ? text_printable(path) : NULL;
}

static char *find_in_root(const struct search_root *root, const char *name)
{
    array_for_each(folder, &root->own) {
        char *path = file_in(*folder, name);
        if (path)
            return path;
    }
    /* Of two modules that have such a file, either may be the wrong one. */
    AUTO_FREE char *only = NULL;
    array_for_each(folder, &root->modules) {
        AUTO_FREE char *path = file_in(*folder, name);
        if (path && only)
            return NULL;
        if (path)
            only = TAKE(path);
    }
    return TAKE(only);
}

static char *find_in_roots(const struct source_finder *finder, const char *name, bool is_given)
{
    char *path = NULL;
    array_for_each(root, &finder->roots)
        if (!path && root->is_given == is_given &&
            source_access_allows(&finder->access, *root->path ? root->path : "/"))
            path = find_in_root(root, name);
    return path;
}

/* A tree may have moved, or the user may have named a folder inside it. */
static char *find_by_ending(const struct source_finder *finder, const char *name)
{
    char *path = NULL;
    while (!path && (name = strchr(name + 1, '/')))
        array_for_each(root, &finder->roots)
            if (!path && root->is_given)
                path = file_in(root->path, name);
    return path;
}

static char *search(const struct source_finder *finder, const char *stored, bool is_java)
{
    AUTO_FREE char *name = confine(stored);
    if (!*name || strlen(name) >= PATH_MAX)
        return NULL;
    char *path = find_in_roots(finder, name, true);
    if (!path)
        path = !is_java && *stored == '/' ? file_in("", name) : find_in_roots(finder, name, false);
    return path ? path : find_by_ending(finder, name);
}

const char *source_finder_find(struct source_finder *finder, uint32_t file, bool is_java)
{
    if (!file)
        return NULL;
    uint64_t key = (uint64_t)file << 1 | is_java;
    char *path = map_get(&finder->answers, key);
    if (!path) {
        path = search(finder, result_string(finder->result, file), is_java);
        path = path ? path : string_copy("");
        map_put(&finder->answers, key, path);
    }
    return *path ? path : NULL;
}

/* A file that was found by the end of its name may be a namesake from another package. */
static bool is_of_package(const struct buffer *text, const char *name)
{
    size_t length = path_base_name(name) - name;
    if (!length || !text_ends_with(name, ".java"))
        return true;
    AUTO_FREE char *clause = string_format("package %.*s", (int)length - 1, name);
    for (char *slash = clause; (slash = strchr(slash, '/'));)
        *slash = '.';
    return text->size && memmem(text->data, text->size, clause, strlen(clause));
}

static char *read_from_jars(struct source_finder *finder, const char *name, struct buffer *text)
{
    if (!finder->has_all_jars) {
        array_for_each(root, &finder->roots)
            source_jars_add_folder(&finder->jars, root->path);
        source_jars_add_recorded(&finder->jars, finder->result);
        finder->has_all_jars = true;
    }
    AUTO_FREE char *origin = NULL;
    array_for_each(jar, &finder->jars.list)
        if (!origin && (jar->is_jdk || source_access_allows(&finder->access, jar->path)))
            origin = source_jar_read(jar, name, text);
    return origin ? text_printable(origin) : NULL;
}

static char *read_text(struct source_finder *finder, uint32_t file, bool is_java,
                       struct buffer *text)
{
    const char *name = result_string(finder->result, file);
    if (result_packed_source(finder->result, name, text)) {
        AUTO_FREE char *archive = text_printable(finder->result->path);
        return string_format("%s!/%s", archive, name + (*name == '/'));
    }
    const char *path = source_finder_find(finder, file, is_java);
    if (path && source_access_read(&finder->access, path, text) && is_of_package(text, name))
        return string_copy(path);
    return is_java && is_source_name(name) ? read_from_jars(finder, name, text) : NULL;
}

const char *source_finder_read(struct source_finder *finder, uint32_t file, bool is_java,
                               struct buffer *text)
{
    free(finder->origin);
    finder->origin = file ? read_text(finder, file, is_java, text) : NULL;
    if (!finder->origin)
        text->size = 0;
    return finder->origin;
}
