#include "result/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/lazy/zip.h"
#include "common/text.h"
#include "result/chunk.h"
#include "result/directory.h"

#define ARCHIVE_HINT "copy it again from where it was made, or make it again with prof -archive"

enum {
    MAX_ENTRIES = 1 << 16,
    /* Segments are compressed already, so only a forged archive unpacks to much more. */
    MAX_EXPANSION = 16,
    SPARE_BYTES = 1 << 20,
};

DEFINE_CLEANUP(zip_file_t, zip_fclose)

static void end_zip_error(zip_error_t *reason)
{
    zip_error_fini(reason);
}

static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static int compare_bytes(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool is_listed(const char *name, const char *prefix, const char *suffix)
{
    return name[0] != '.' && text_starts_with(name, prefix) && text_ends_with(name, suffix);
}

bool path_list_init(struct path_list *list, const char *dir, const char *prefix, const char *suffix,
                    struct error *error)
{
    *list = (struct path_list){0};
    CLEANUP(closedirp) DIR *entries = opendir(dir);
    if (!entries)
        return error_system(error, "open %s", dir);
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (is_listed(entry->d_name, prefix, suffix))
            array_push(&list->paths, string_format("%s/%s", dir, entry->d_name));
    array_sort(&list->paths, compare_paths);
    return true;
}

void path_list_deinit(struct path_list *list)
{
    array_for_each(path, &list->paths)
        free(*path);
    array_deinit(&list->paths);
}

/* The rest of each entry's name below the folder `dir`. */
static void list_below(const struct result_files *files, const char *dir, struct path_list *list)
{
    const char *inside = dir + strlen(files->path);
    AUTO_FREE char *start =
        string_format("%s%s%s", files->top, inside + (*inside == '/'), *inside ? "/" : "");
    *list = (struct path_list){0};
    const char **names = files->entries.items;
    size_t low = 0, high = files->entries.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(names[middle], start) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < files->entries.count && text_starts_with(names[low], start); low++)
        array_push(&list->paths, string_copy(names[low] + strlen(start)));
    array_sort(&list->paths, compare_paths);
}

bool result_files_list(const struct result_files *files, struct path_list *list, const char *dir,
                       const char *prefix, const char *suffix, struct error *error)
{
    if (!files->zip)
        return path_list_init(list, dir, prefix, suffix, error);
    CLEANUP(path_list_deinit) struct path_list below;
    list_below(files, dir, &below);
    array_for_each(name, &below.paths)
        (*name)[strcspn(*name, "/")] = '\0';
    array_sort(&below.paths, compare_paths);
    *list = (struct path_list){0};
    array_for_each(name, &below.paths)
        if (is_listed(*name, prefix, suffix) &&
            (name == below.paths.items || !text_equals(*name, name[-1])))
            array_push(&list->paths, string_format("%s/%s", dir, *name));
    return true;
}

static bool archive_damaged(const char *path, const char *reason, struct error *error)
{
    error_set(error, "the archive is damaged or cut short: %s: %s", path, reason);
    return error_hint(error, ARCHIVE_HINT);
}

static int unpack_entry(const struct result_files *files, const zip_stat_t *status,
                        const char *path, struct error *error)
{
    CLEANUP(zip_fclosep) zip_file_t *entry = zip_fopen_index(files->zip, status->index, 0);
    if (!entry) {
        archive_damaged(path, zip_strerror(files->zip), error);
        return -1;
    }
    AUTO_CLOSE int fd = memfd_create("archived", MFD_CLOEXEC);
    char block[1 << 16];
    zip_int64_t got;
    for (uint64_t left = status->size; (got = zip_fread(entry, block, sizeof(block)));
         left -= got) {
        if (got < 0 || (uint64_t)got > left) {
            archive_damaged(path, got < 0 ? zip_file_strerror(entry) : "wrong size", error);
            return -1;
        }
        if (!file_write_all(fd, block, got)) {
            error_system(error, "unpack %s into memory", path);
            return -1;
        }
    }
    return take_fd(&fd);
}

static int unpack_to_memory(const struct result_files *files, const char *path, struct error *error)
{
    AUTO_FREE char *name = string_format("%s%s", files->top, path + strlen(files->path) + 1);
    zip_stat_t status;
    if (zip_stat(files->zip, name, ZIP_FL_ENC_RAW, &status) == 0)
        return unpack_entry(files, &status, path, error);
    errno = ENOENT;
    error_system(error, "open %s", path);
    return -1;
}

int result_files_open(const struct result_files *files, const char *path, struct error *error)
{
    if (files->zip)
        return unpack_to_memory(files, path, error);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        error_system(error, "open %s", path);
    return fd;
}

static bool read_entry(const struct result_files *files, const char *path, size_t limit,
                       struct buffer *out, struct error *error)
{
    AUTO_CLOSE int fd = unpack_to_memory(files, path, error);
    if (fd < 0)
        return false;
    size_t size = lseek(fd, 0, SEEK_END);
    out->size = 0;
    return (size <= limit && pread(fd, buffer_extend(out, size), size, 0) == (ssize_t)size) ||
           archive_damaged(path, "wrong size", error);
}

static bool list_entries(struct result_files *files, struct error *error)
{
    zip_int64_t count = zip_get_num_entries(files->zip, 0);
    if (count > MAX_ENTRIES)
        return archive_damaged(files->path, "too many files", error);
    for (zip_int64_t i = 0; i < count; i++) {
        const char *name = zip_get_name(files->zip, i, ZIP_FL_ENC_RAW);
        if (!name)
            return archive_damaged(files->path, zip_strerror(files->zip), error);
        array_push(&files->entries, name);
        const char *slash = strchr(name, '/'), *inside = slash ? slash + 1 : name;
        if (!files->top && text_equals(inside, FORMAT_FILE))
            files->top = string_format("%.*s", (int)(inside - name), name);
    }
    array_sort(&files->entries, compare_bytes);
    if (files->top)
        return true;
    error_usage(error, "%s is a zip file, but holds no result", files->path);
    return error_hint(error, "name a result directory, or a file that prof -archive made");
}

static bool check_entries(const struct result_files *files, uint64_t archive_size,
                          struct error *error)
{
    AUTO_FREE char *sources = string_format("%s" SOURCES_FOLDER "/", files->top);
    uint64_t for_sources = MAX_PACKED_SOURCE_BYTES;
    uint64_t for_others = MAX_EXPANSION * archive_size + SPARE_BYTES;
    for (size_t i = 0; i < files->entries.count; i++) {
        zip_stat_t status;
        if (zip_stat_index(files->zip, i, ZIP_FL_ENC_RAW, &status) < 0)
            return archive_damaged(files->path, zip_strerror(files->zip), error);
        bool is_source = text_starts_with(status.name, sources);
        uint64_t *allowed = is_source ? &for_sources : &for_others;
        if (status.size > *allowed)
            return archive_damaged(files->path, "it unpacks to more than a result could", error);
        *allowed -= status.size;
        /* Later, a damaged one would pass for one that was not packed. */
        AUTO_CLOSE int fd = is_source ? unpack_entry(files, &status, files->path, error) : -1;
        if (is_source && fd < 0)
            return false;
    }
    return true;
}

static bool open_zip(struct result_files *files, int fd, int flags, struct error *error)
{
    if (files->zip)
        zip_discard(files->zip);
    int code = 0;
    AUTO_CLOSE int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if ((files->zip = zip_fdopen(copy, flags, &code))) {
        take_fd(&copy);
        return true;
    }
    CLEANUP(end_zip_error) zip_error_t reason;
    zip_error_init_with_code(&reason, code);
    return archive_damaged(files->path, zip_error_strerror(&reason), error);
}

bool result_files_init(struct result_files *files, const char *path, struct error *error)
{
    *files = (struct result_files){.path = string_copy(path)};
    struct stat status;
    char magic[2];
    AUTO_CLOSE int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                            ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                            : -2;
    if (fd == -1)
        return error_system(error, "cannot open the result %s", path);
    if (fd < 0 || pread(fd, magic, 2, 0) != 2 || memcmp(magic, "PK", 2) != 0)
        return result_directory_check(path, error);

    if (!open_zip(files, fd, 0, error))
        return false;
    /* No checksum covers the entries' names, but each is stored twice. Other tools' archives can
     * fail libzip's comparison of the two headers although they are sound. */
    const char *comment = zip_get_archive_comment(files->zip, NULL, ZIP_FL_ENC_RAW);
    if (comment && text_equals(comment, ARCHIVE_COMMENT) &&
        !open_zip(files, fd, ZIP_CHECKCONS, error))
        return false;
    AUTO_FREE char *format_path = string_format("%s/" FORMAT_FILE, path);
    CLEANUP(buffer_deinit) struct buffer format = {0};
    return list_entries(files, error) && check_entries(files, status.st_size, error) &&
           read_entry(files, format_path, MAX_FORMAT_SIZE, &format, error) &&
           result_format_check(path, buffer_text(&format), error);
}

void result_files_deinit(struct result_files *files)
{
    if (files->zip)
        zip_discard(files->zip);
    array_deinit(&files->entries);
    free(files->top);
    free(files->path);
}

char *archive_entry_name(const char *name)
{
    struct buffer path = {0};
    for (size_t length; *name; name += length + (name[length] != '\0')) {
        length = strcspn(name, "/\\");
        bool is_dots = length <= 2 && strspn(name, ".") == length;
        if (is_dots && length < 2)
            continue;
        if (path.size)
            buffer_append_byte(&path, '/');
        buffer_append(&path, is_dots ? "__" : name, length);
    }
    return buffer_take_text(&path);
}

void result_files_list_sources(const struct result_files *files, struct path_list *list)
{
    AUTO_FREE char *dir = string_format("%s/" SOURCES_FOLDER, files->path);
    *list = (struct path_list){0};
    if (files->zip)
        list_below(files, dir, list);
}

bool result_files_read_source(const struct result_files *files, const char *name,
                              struct buffer *text)
{
    struct error ignored;
    AUTO_FREE char *entry = archive_entry_name(name);
    AUTO_FREE char *path = string_format("%s/" SOURCES_FOLDER "/%s", files->path, entry);
    return files->zip && *entry && read_entry(files, path, MAX_PACKED_SOURCE_BYTES, text, &ignored);
}
