#include "report/web/files.h"

#include "common/text.h"

const struct web_file *web_file_named(const char *name)
{
    for (const struct web_file *file = web_files; file->name; file++)
        if (text_equals(file->name, name))
            return file;
    return NULL;
}

const char *web_file_content_type(const struct web_file *file)
{
    if (text_ends_with(file->name, ".html"))
        return "text/html; charset=utf-8";
    if (text_ends_with(file->name, ".css"))
        return "text/css; charset=utf-8";
    if (text_ends_with(file->name, ".svg"))
        return "image/svg+xml";
    return "text/javascript; charset=utf-8";
}
