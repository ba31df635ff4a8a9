#include "cli/result_location.h"

#include "common/alloc.h"
#include "common/text.h"

const char *result_location_parent(const struct arguments *arguments)
{
    return arguments_value(arguments, "user-data-dir", ".");
}

char *result_location_of(const struct arguments *arguments, const char *name)
{
    const char *parent = result_location_parent(arguments);
    if (name[0] == '/' || text_equals(parent, "."))
        return string_copy(name);
    return string_format("%s%s%s", parent, text_ends_with(parent, "/") ? "" : "/", name);
}

char *result_location_pattern(const struct arguments *arguments, const char *fallback)
{
    const char *name = arguments_value(arguments, "result-dir", fallback);
    return name ? result_location_of(arguments, name) : NULL;
}
