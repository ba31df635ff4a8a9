#include "result/directory.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <sys/stat.h>
#include <time.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "result/layout.h"

#define NUMBER_MARK "@@@"

enum field {
    FIELD_NUMBER,
    FIELD_ANALYSIS,
    FIELD_PID,
    FIELD_HOST,
    FIELD_TIME,
    FIELD_COUNT
};

static const char *const field_marks[FIELD_COUNT] = {NUMBER_MARK, "{at}", "{pid}", "{host}",
                                                     "{time}"};
static const char *const field_globs[FIELD_COUNT] = {"[0-9][0-9][0-9]*", "*", "[0-9]*", "*",
                                                     "[0-9]*"};

char *result_host_name(void)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof(name) - 1);
    for (char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("-_.", *c))
            *c = '_';
    return string_copy(name[0] ? name : "localhost");
}

static char *expand(const char *pattern, const char *const values[FIELD_COUNT], bool as_glob)
{
    struct buffer path = {0};
    while (*pattern) {
        enum field field = 0;
        while (field < FIELD_COUNT && !text_starts_with(pattern, field_marks[field]))
            field++;
        if (field < FIELD_COUNT) {
            buffer_append_text(&path, values[field]);
            pattern += strlen(field_marks[field]);
            continue;
        }
        if (as_glob && strchr("*?[\\", *pattern))
            buffer_append_byte(&path, '\\');
        buffer_append_byte(&path, *pattern++);
    }
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    return buffer_take_text(&path);
}

/* Numbers go on from the highest in use, whatever the analysis: r000hs, r001tr, r002hs. */
static unsigned long next_number(const char *pattern)
{
    AUTO_FREE char *glob_pattern = expand(pattern, field_globs, true);
    AUTO_FREE char *before =
        string_format("%.*s", (int)(strstr(pattern, NUMBER_MARK) - pattern), pattern);
    CLEANUP(globfree) glob_t found = {0};
    unsigned long next = 0;
    if (strchr(before, '{') || glob(glob_pattern, GLOB_NOSORT, NULL, &found) != 0)
        return 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (!text_starts_with(found.gl_pathv[i], before))
            continue;
        unsigned long number = strtoul(found.gl_pathv[i] + strlen(before), NULL, 10);
        if (number < UINT_MAX)
            next = MAX(next, number + 1);
    }
    return next;
}

static void create_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777); /* a failure shows when the result itself is created */
        *slash = '/';
    }
}

static bool is_empty_directory(const char *path)
{
    CLEANUP(closedirp) DIR *entries = opendir(path);
    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        if (!text_equals(entry->d_name, ".") && !text_equals(entry->d_name, ".."))
            return false;
    return entries;
}

/* Creating the format file is what decides a race for the name. Sets errno on failure. */
static bool claim(char *path)
{
    create_parents(path);
    if (mkdir(path, 0777) < 0) {
        if (errno != EEXIST)
            return false;
        if (!is_empty_directory(path)) {
            errno = EEXIST;
            return false;
        }
    }
    AUTO_FREE char *format_path = string_format("%s/" FORMAT_FILE, path);
    AUTO_FREE char *line = string_format(FORMAT_PREFIX "%d\n", FORMAT_VERSION);
    AUTO_CLOSE int fd = open(format_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 || file_write_all(fd, line, strlen(line)))
        return fd >= 0;
    int cause = errno;
    result_directory_remove(path);
    errno = cause;
    return false;
}

bool result_name_is_numbered(const struct result_name *name)
{
    return strstr(name->pattern, NUMBER_MARK);
}

unsigned long result_name_next_number(const struct result_name *name)
{
    return result_name_is_numbered(name) ? MAX(next_number(name->pattern), name->least_number) : 0;
}

char *result_name_path(const struct result_name *name, unsigned long number)
{
    char number_text[24], pid_text[16], time_text[24];
    struct tm local;
    strftime(time_text, sizeof(time_text), "%Y%m%d-%H%M%S",
             localtime_r(&(time_t){time(NULL)}, &local));
    snprintf(number_text, sizeof(number_text), "%03lu", number);
    snprintf(pid_text, sizeof(pid_text), "%d", name->pid);
    AUTO_FREE char *host = result_host_name();
    const char *values[FIELD_COUNT] = {number_text, name->analysis ? name->analysis : "", pid_text,
                                       host, time_text};
    return expand(name->pattern, values, false);
}

char *result_refuse_existing(const char *dir, struct error *error)
{
    error_usage(error, "the result directory %s exists, and is never overwritten", dir);
    error_hint(error, "remove it, or name another; -r NAME@@@ takes the next free number");
    error->system_code = EEXIST;
    return NULL;
}

bool result_hint_other_place(struct error *error)
{
    bool is_full = error->system_code == ENOSPC || error->system_code == EDQUOT;
    return error_hint(error, is_full ? "make room there, or name another place with -r DIR"
                                     : "name a place that you can write to with -r DIR");
}

char *result_directory_create(const struct result_name *name, struct error *error)
{
    if (!name->pattern[0]) {
        error_usage(error, "the name of the result directory is empty");
        error_hint(error, "name one with -r DIR, or leave -r out");
        return NULL;
    }
    for (unsigned long number = result_name_next_number(name);; number++) {
        AUTO_FREE char *path = result_name_path(name, number);
        if (claim(path))
            return TAKE(path);
        if (errno != EEXIST) {
            error_system(error, "cannot create the result directory %s", path);
            result_hint_other_place(error);
            return NULL;
        }
        if (!result_name_is_numbered(name))
            return result_refuse_existing(path, error);
    }
}

void result_directory_touch(const char *dir)
{
    AUTO_FREE char *format_path = string_format("%s/" FORMAT_FILE, dir);
    utimensat(AT_FDCWD, format_path, NULL, 0);
}

bool result_directory_has_parts(const char *dir)
{
    struct error ignored;
    CLEANUP(path_list_deinit) struct path_list parts;
    return !path_list_init(&parts, dir, PART_PREFIX, "", &ignored) || parts.paths.count;
}

void result_directory_remove(const char *dir)
{
    struct error ignored;
    CLEANUP(path_list_deinit) struct path_list parts;
    path_list_init(&parts, dir, PART_PREFIX, "", &ignored);
    array_for_each(part, &parts.paths) {
        AUTO_CLOSE int fd = open(*part, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        CLEANUP(path_list_deinit) struct path_list segments;
        path_list_init(&segments, *part, "", SEGMENT_SUFFIX, &ignored);
        array_for_each(segment, &segments.paths)
            if (fd >= 0)
                unlinkat(fd, path_base_name(*segment), 0);
        rmdir(*part);
    }
    AUTO_FREE char *names_path = string_format("%s/" NAMES_FILE, dir);
    unlink(names_path);
    AUTO_FREE char *format_path = string_format("%s/" FORMAT_FILE, dir);
    unlink(format_path);
    rmdir(dir);
}

static char *newest_match(const char *glob_pattern, bool (*passes)(const char *dir))
{
    CLEANUP(globfree) glob_t found = {0};
    const char *newest = NULL;
    struct timespec newest_time = {0};
    if (glob(glob_pattern, 0, NULL, &found) != 0)
        return NULL;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_FREE char *format_path = string_format("%s/" FORMAT_FILE, found.gl_pathv[i]);
        AUTO_FREE char *format = file_read_text("%s", format_path);
        struct stat status;
        if (!format || (passes && !passes(found.gl_pathv[i])) ||
            !text_starts_with(format, FORMAT_PREFIX) || stat(format_path, &status) < 0)
            continue;
        int order = COMPARE(status.st_mtim.tv_sec, newest_time.tv_sec);
        if (!newest || (order ? order > 0 : status.st_mtim.tv_nsec >= newest_time.tv_nsec)) {
            newest = found.gl_pathv[i];
            newest_time = status.st_mtim;
        }
    }
    return newest ? string_copy(newest) : NULL;
}

char *result_directory_find(const char *pattern, struct error *error)
{
    bool has_field = false;
    for (enum field field = 0; field < FIELD_COUNT; field++)
        has_field |= strstr(pattern, field_marks[field]) != NULL;
    if (!has_field)
        return string_copy(pattern);
    AUTO_FREE char *glob_pattern = expand(pattern, field_globs, true);
    char *path = newest_match(glob_pattern, NULL);
    if (!path) {
        error_usage(error, "no result matches %s", pattern);
        error_hint(error, COLLECT_HINT);
    }
    return path;
}

char *result_directory_find_if(const char *parent, const char *pattern,
                               bool (*passes)(const char *dir))
{
    AUTO_FREE char *escaped =
        expand(pattern ? pattern : parent, pattern ? field_globs : field_marks, true);
    if (pattern)
        return newest_match(escaped, passes);
    AUTO_FREE char *glob_pattern =
        text_equals(parent, ".") ? string_copy("*") : string_format("%s/*", escaped);
    return newest_match(glob_pattern, passes);
}

char *result_pattern_numbered(const char *pattern)
{
    int length = (int)strlen(pattern);
    while (length > 1 && pattern[length - 1] == '/')
        length--;
    return string_format("%.*s%s", length, pattern,
                         strstr(pattern, NUMBER_MARK) ? "" : "-" NUMBER_MARK);
}

char *result_directory_newest(const char *parent, struct error *error)
{
    bool is_here = text_equals(parent, ".");
    char *path = result_directory_find_if(parent, NULL, NULL);
    if (!path) {
        error_usage(error, "there is no result in %s", is_here ? "the working directory" : parent);
        error_hint(error, COLLECT_HINT);
    }
    return path;
}
