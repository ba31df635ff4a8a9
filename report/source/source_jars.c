#include "report/source/source_jars.h"

#include <glob.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/lazy/zip.h"
#include "common/text.h"
#include "report/source/source_access.h"
#include "result/vocabulary.h"

enum {
    MAX_JARS = 2000
};

void source_jars_deinit(struct source_jars *jars)
{
    array_for_each(jar, &jars->list) {
        if (jar->zip)
            zip_discard(jar->zip);
        free(jar->path);
    }
    array_deinit(&jars->list);
}

static bool is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static void add(struct source_jars *jars, const char *name, bool is_jdk)
{
    AUTO_FREE char *path = jars->list.count < MAX_JARS ? realpath(name, NULL) : NULL;
    if (!path || !is_regular(path))
        return;
    array_for_each(jar, &jars->list)
        if (text_equals(jar->path, path))
            return;
    array_push(&jars->list, (struct source_jar){TAKE(path), .is_jdk = is_jdk});
}

void source_jars_add(struct source_jars *jars, const char *path)
{
    add(jars, path, false);
}

static void append_escaped(struct buffer *pattern, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buffer_printf(pattern, "%s%c", strchr("*?[{},\\", text[i]) ? "\\" : "", text[i]);
}

static void add_matches(struct source_jars *jars, struct buffer *pattern)
{
    glob_t found;
    if (glob(buffer_text(pattern), GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            add(jars, found.gl_pathv[i], false);
    globfree(&found);
}

void source_jars_add_folder(struct source_jars *jars, const char *folder)
{
    CLEANUP(buffer_deinit) struct buffer pattern = {0};
    append_escaped(&pattern, folder, strlen(folder));
    buffer_append_text(&pattern, "{,/lib,/target,/target/dependency,/build/libs}"
                                 "/{*-sources.jar,src.zip}");
    add_matches(jars, &pattern);
}

/* Maven keeps the sources beside the jar, and Gradle in a folder beside the jar's. */
static void add_sources_of(struct source_jars *jars, const char *jar, const char *working_dir)
{
    AUTO_FREE char *path =
        *jar == '/' ? string_copy(jar) : string_format("%s/%s", working_dir, jar);
    const char *name = path_base_name(path);
    CLEANUP(buffer_deinit) struct buffer pattern = {0};
    append_escaped(&pattern, path, name - path);
    buffer_append_text(&pattern, strstr(path, "/files-2.1/") ? "../*/" : "");
    append_escaped(&pattern, name, strlen(name) - strlen(".jar"));
    buffer_append_text(&pattern, "-sources.jar");
    add_matches(jars, &pattern);
}

static void add_class_path(struct source_jars *jars, const char *command, const char *working_dir)
{
    AUTO_FREE char *words = string_copy(command ? command : "");
    for (char *rest = words, *word; (word = strsep(&rest, " :='"));)
        if (text_ends_with(word, ".jar"))
            add_sources_of(jars, word, working_dir ? working_dir : ".");
}

/* 17.0.2 is not 17.0.21+9, nor 21 21.0.5+11. */
static bool is_build_of(const char *build, const char *version)
{
    return text_starts_with(build, version) && !strspn(build + strlen(version), ".0123456789");
}

/* The same folder may hold another release on this machine, or since an update. */
static bool is_profiled_release(const struct result *result, const char *home)
{
    static const char key[] = "JAVA_VERSION=\"";
    AUTO_FREE char *path = string_format("%s/release", home);
    AUTO_FREE char *release = is_regular(path) ? file_read_text("%s", path) : NULL;
    char *version = release ? strstr(release, key) : NULL;
    if (!version)
        return false;
    version += strlen(key);
    version[strcspn(version, "\"")] = '\0';
    /* JDK 8's JVM calls itself 25.UPDATE. */
    AUTO_FREE char *wanted = text_starts_with(version, "1.8.0_")
                                 ? string_format("25.%s", version + strlen("1.8.0_"))
                                 : string_copy(version);
    bool is_recorded = false;
    for (uint32_t id = 1; id < result_row_count(result, TABLE_PROCESSES); id++) {
        const char *ran = result_fact(result, id, FACT_JVM_VERSION);
        is_recorded |= ran != NULL;
        if (ran && (is_build_of(ran, wanted) || is_build_of(ran, version)))
            return true;
    }
    return !is_recorded;
}

static void add_jdk(struct source_jars *jars, const struct result *result, const char *library)
{
    static const char *const layouts[][2] = {
        {"/lib/server/libjvm.so", "lib/src.zip"},
        {"/jre/lib/amd64/server/libjvm.so", "src.zip"},
    };
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (!text_ends_with(library, layouts[i][0]))
            continue;
        AUTO_FREE char *home =
            string_format("%.*s", (int)(strlen(library) - strlen(layouts[i][0])), library);
        AUTO_FREE char *path = string_format("%s/%s", home, layouts[i][1]);
        if (is_profiled_release(result, home))
            add(jars, path, true);
    }
}

void source_jars_add_recorded(struct source_jars *jars, const struct result *result)
{
    for (uint32_t id = 0; id < result_row_count(result, TABLE_PROCESSES); id++)
        add_class_path(jars, result_fact(result, id, FACT_COMMAND),
                       result_fact(result, 0, FACT_WORKING_DIR));
    for (uint32_t id = 1; id < result_row_count(result, TABLE_MODULES); id++)
        add_jdk(jars, result, result_string(result, result_module(result, id)->path));
}

/* From JDK 9 on, src.zip has a folder for each module. */
static zip_int64_t locate(zip_t *zip, const char *name)
{
    zip_int64_t found = zip_name_locate(zip, name, 0), count = zip_get_num_entries(zip, 0);
    for (zip_int64_t i = 0; found < 0 && i < count; i++) {
        const char *entry = zip_get_name(zip, i, 0), *slash = entry ? strchr(entry, '/') : NULL;
        if (slash && memchr(entry, '.', slash - entry) && text_equals(slash + 1, name))
            found = i;
    }
    return found;
}

char *source_jar_read(struct source_jar *jar, const char *name, struct buffer *text)
{
    if (!jar->was_opened)
        jar->zip = zip_open(jar->path, ZIP_RDONLY, NULL);
    jar->was_opened = true;
    zip_int64_t index = jar->zip ? locate(jar->zip, name) : -1;
    zip_stat_t entry;
    if (index < 0 || zip_stat_index(jar->zip, index, 0, &entry) != 0 ||
        entry.size > MAX_SOURCE_SIZE)
        return NULL;
    zip_file_t *file = zip_fopen_index(jar->zip, index, 0);
    if (!file)
        return NULL;
    text->size = 0;
    /* Reading past the end has the checksum checked. */
    zip_int64_t got = zip_fread(file, buffer_extend(text, entry.size + 1), entry.size + 1);
    zip_fclose(file);
    text->size = got == (zip_int64_t)entry.size ? entry.size : 0;
    return got == (zip_int64_t)entry.size ? string_format("%s!/%s", jar->path, entry.name) : NULL;
}
