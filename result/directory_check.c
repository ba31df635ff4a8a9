/* Whether a directory is a result that this release reads. */
#include <errno.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "result/chunk.h"
#include "result/directory.h"
#include "result/files.h"

bool result_directory_check(const char *dir, struct error *error)
{
    CLEANUP(path_list_deinit) struct path_list parts;
    if (!path_list_init(&parts, dir, PART_PREFIX, "", error)) {
        errno = error->system_code;
        error_system(error, "cannot open the result %s", dir);
        error->is_usage = error->system_code == ENOENT || error->system_code == ENOTDIR;
        return error_hint(error, error->is_usage ? COLLECT_HINT : "ask its owner for read access");
    }

    AUTO_FREE char *format_path = string_format("%s/" FORMAT_FILE, dir);
    CLEANUP(buffer_deinit) struct buffer format = {0};
    if (!file_read(format_path, MAX_FORMAT_SIZE, &format, error)) {
        if (parts.paths.count > 0) {
            error_prefix(error, "the result is damaged or unreadable");
            return error_hint(error, "copy the whole directory again from where it was made");
        }
        error_usage(error, "%s is not a result directory", dir);
        return error_hint(error, COLLECT_HINT);
    }
    return result_format_check(dir, buffer_text(&format), error);
}

bool result_format_check(const char *dir, const char *text, struct error *error)
{
    char *end = NULL;
    unsigned long version =
        text_starts_with(text, FORMAT_PREFIX) ? strtoul(text + strlen(FORMAT_PREFIX), &end, 10) : 0;
    if (version == 0 || end[strspn(end, "\r\n")]) {
        error_set(error, "the result is damaged: %s/" FORMAT_FILE " does not name a format", dir);
        return error_hint(error, "copy the whole directory again from where it was made");
    }
    if (version > FORMAT_VERSION) {
        error_set(error, "%s/" FORMAT_FILE " names format %lu, and this prof reads up to format %d",
                  dir, version, FORMAT_VERSION);
        return error_hint(error, "open it with a newer prof");
    }
    return true;
}
