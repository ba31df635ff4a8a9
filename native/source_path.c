#include "native/source_path.h"

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/text.h"

static char *normalize(char *path)
{
    struct buffer out = {0};
    if (path[0] == '/')
        buffer_append_byte(&out, '/');
    size_t root_size = out.size, removable = 0;
    for (char *rest = path; rest;) {
        const char *part = strsep(&rest, "/");
        bool is_up = text_equals(part, "..");
        if (is_up && removable) {
            const uint8_t *slash = memrchr(out.data, '/', out.size);
            out.size = MAX(root_size, slash ? (size_t)(slash - out.data) : 0);
            removable--;
        } else if (part[0] && !text_equals(part, ".") && !(is_up && root_size)) {
            if (out.size > root_size)
                buffer_append_byte(&out, '/');
            buffer_append_text(&out, part);
            removable += !is_up;
        }
    }
    return buffer_take_text(&out);
}

char *source_path_join(const char *folder, const char *path)
{
    /* Reproducible builds have a relative folder, which libdw has already put before some paths. */
    bool is_whole = !folder || !folder[0] || path[0] == '/' ||
                    (text_starts_with(path, folder) && path[strlen(folder)] == '/');
    AUTO_FREE char *joined = is_whole ? string_copy(path) : string_format("%s/%s", folder, path);
    return normalize(joined);
}
