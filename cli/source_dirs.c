#include "cli/source_dirs.h"

#include <sys/stat.h>

bool source_dirs_read(const struct arguments *arguments, struct word_list *dirs,
                      struct error *error)
{
    const char *dir;
    while ((dir = arguments_value_at(arguments, "source-search-dir", dirs->count))) {
        struct stat status;
        if (stat(dir, &status) != 0 || !S_ISDIR(status.st_mode))
            return error_usage(error, "-source-search-dir takes a folder, and '%s' is none", dir);
        array_push(dirs, dir);
    }
    array_push(dirs, NULL);
    return true;
}
