#include "result/archive.h"

#include "common/lazy/zip.h"
#include "common/text.h"
#include "result/later_names.h"
#include "result/storage.h"

struct result_archive {
    zip_source_t *bytes;
    zip_t *zip; /* NULL once finished */
    char *top;
    size_t source_bytes;
};

char *result_short_name(const struct result *result)
{
    AUTO_FREE char *whole = realpath(result->path, NULL);
    char *name = string_copy(path_base_name(whole ? whole : result->path));
    if (result_is_archive(result) && text_ends_with(name, ".zip"))
        name[strlen(name) - strlen(".zip")] = '\0';
    for (char *c = name; (c = strchr(c, '\\'));)
        *c = '_';
    return name;
}

/* Takes the contents of `data`. */
static bool add_entry(struct result_archive *archive, const char *name, struct buffer *data,
                      zip_int32_t method)
{
    AUTO_FREE char *unsafe = string_format("%s/%s", archive->top, name);
    AUTO_FREE char *entry = archive_entry_name(unsafe);
    zip_source_t *source = zip_source_buffer(archive->zip, data->data, data->size, true);
    if (!source)
        return false;
    *data = (struct buffer){0};
    zip_int64_t index = zip_file_add(archive->zip, entry, source, ZIP_FL_ENC_GUESS);
    if (index < 0)
        zip_source_free(source);
    return index >= 0 && zip_set_file_compression(archive->zip, index, method, 0) == 0 &&
           zip_file_set_external_attributes(archive->zip, index, 0, ZIP_OPSYS_UNIX,
                                            0100644U << 16) == 0;
}

static bool fail_to_pack(struct result_archive *archive, struct error *error)
{
    return error_set(error, "pack %s: %s", archive->top, zip_strerror(archive->zip));
}

/* Up to its last whole flush, since a collection may still be appending to it. */
static bool add_segment(struct result_archive *archive, const struct segment_layout *segment,
                        struct error *error)
{
    AUTO_CLOSE int fd = segment_open(segment, error);
    if (fd < 0)
        return false;
    CLEANUP(buffer_deinit) struct buffer data = {0};
    array_for_each(chunk, &segment->chunks) {
        size_t size = sizeof(chunk->header) + chunk->header.stored_size;
        if (pread(fd, buffer_extend(&data, size), size, (off_t)chunk->file_offset) != (ssize_t)size)
            return error_set(error, "%s changed while it was being packed", segment->path);
    }
    return add_entry(archive, segment->path + strlen(segment->files->path), &data, ZIP_CM_STORE) ||
           fail_to_pack(archive, error);
}

static bool add_result(struct result_archive *archive, const struct result *result,
                       struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer data = {0};
    buffer_printf(&data, FORMAT_PREFIX "%d\n", FORMAT_VERSION);
    if (!add_entry(archive, FORMAT_FILE, &data, ZIP_CM_STORE))
        return fail_to_pack(archive, error);
    later_names_encode(result, &data);
    if (data.size && !add_entry(archive, NAMES_FILE, &data, ZIP_CM_STORE))
        return fail_to_pack(archive, error);
    array_for_each(segment, &result->storage->segments)
        if (!add_segment(archive, segment->layout, error))
            return false;

    CLEANUP(path_list_deinit) struct path_list sources;
    result_files_list_sources(&result->storage->layout.files, &sources);
    array_for_each(name, &sources.paths)
        if (result_packed_source(result, *name, &data))
            result_archive_add_source(archive, *name, &data);
    return true;
}

struct result_archive *result_archive_create(const struct result *result, struct error *error)
{
    CLEANUP(result_archive_destroyp) struct result_archive *archive = NEW(struct result_archive);
    archive->top = result_short_name(result);
    archive->bytes = zip_source_buffer_create(NULL, 0, false, NULL);
    archive->zip = archive->bytes ? zip_open_from_source(archive->bytes, ZIP_TRUNCATE, NULL) : NULL;
    if (archive->zip)
        zip_source_keep(archive->bytes);
    if (!archive->zip ||
        zip_set_archive_comment(archive->zip, ARCHIVE_COMMENT, strlen(ARCHIVE_COMMENT)) < 0) {
        error_set(error, "pack %s: out of memory", result->path);
        return NULL;
    }
    return add_result(archive, result, error) ? TAKE(archive) : NULL;
}

void result_archive_destroy(struct result_archive *archive)
{
    if (archive->zip)
        zip_discard(archive->zip);
    zip_source_free(archive->bytes);
    free(archive->top);
    free(archive);
}

bool result_archive_add_source(struct result_archive *archive, const char *name,
                               const struct buffer *text)
{
    if (!text->size || text->size > MAX_PACKED_SOURCE_BYTES - archive->source_bytes)
        return false;
    AUTO_FREE char *entry = string_format(SOURCES_FOLDER "/%s", name);
    CLEANUP(buffer_deinit) struct buffer copy = {0};
    buffer_append(&copy, text->data, text->size);
    if (!add_entry(archive, entry, &copy, ZIP_CM_DEFLATE))
        return false;
    archive->source_bytes += text->size;
    return true;
}

static size_t count_files_but_names(zip_t *zip, const char *names_entry)
{
    size_t count = 0;
    for (zip_int64_t i = 0; i < zip_get_num_entries(zip, 0); i++) {
        const char *name = zip_get_name(zip, i, ZIP_FL_ENC_RAW);
        count += name && !text_ends_with(name, "/") && !text_equals(name, names_entry);
    }
    return count;
}

bool result_archive_can_replace(const struct result_archive *archive, const struct result *result)
{
    const struct result_files *old = &result->storage->layout.files;
    AUTO_FREE char *old_names = string_format("%s" NAMES_FILE, old->top);
    AUTO_FREE char *new_names = string_format("%s/" NAMES_FILE, archive->top);
    return count_files_but_names(old->zip, old_names) ==
           count_files_but_names(archive->zip, new_names);
}

bool result_archive_finish(struct result_archive *archive, struct buffer *out, struct error *error)
{
    if (zip_close(archive->zip) < 0)
        return fail_to_pack(archive, error);
    archive->zip = NULL;
    zip_stat_t status;
    bool is_read = zip_source_stat(archive->bytes, &status) == 0 &&
                   zip_source_open(archive->bytes) == 0 &&
                   zip_source_read(archive->bytes, buffer_extend(out, status.size), status.size) ==
                       (zip_int64_t)status.size;
    return is_read || error_set(error, "pack %s: %s", archive->top,
                                zip_error_strerror(zip_source_error(archive->bytes)));
}
