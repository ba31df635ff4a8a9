#include "cli/source_dirs.h"

#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/text.h"

static bool holds_sources(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && (text_ends_with(path, ".jar") ||
                                                                    text_ends_with(path, ".zip"))));
}

bool source_dirs_read(const struct arguments *arguments, struct word_list *dirs,
                      struct error *error)
{
    const char *dir;
    while ((dir = arguments_value_at(arguments, "source-search-dir", dirs->count))) {
        if (!holds_sources(dir))
            return error_usage(
                error, "-source-search-dir takes a folder, a jar or a zip, and '%s' is none", dir);
        array_push(dirs, dir);
    }
    array_push(dirs, NULL);
    return true;
}

bool source_dirs_join(const struct arguments *arguments, char **joined, struct error *error)
{
    CLEANUP(word_list_deinit) struct word_list dirs = {0};
    if (!source_dirs_read(arguments, &dirs, error))
        return false;
    struct buffer text = {0};
    array_for_each(dir, &dirs) {
        AUTO_FREE char *path = *dir ? realpath(*dir, NULL) : NULL;
        if (path)
            buffer_printf(&text, "%s%s", text.size ? ":" : "", path);
    }
    *joined = text.size ? buffer_take_text(&text) : NULL;
    return true;
}
