#include "cli/installation.h"

#include <libgen.h>

#include "common/alloc.h"
#include "common/cleanup.h"

char *installation_path(const char *relative_path, struct error *error)
{
    AUTO_FREE char *executable = realpath("/proc/self/exe", NULL);
    if (!executable) {
        error_system(error, "find prof's own executable, /proc/self/exe");
        error_hint(error, "prof needs /proc to be mounted");
        return NULL;
    }
    return string_format("%s/%s", dirname(dirname(executable)), relative_path);
}
