#include "cli/source_object.h"

#include "common/text.h"

bool source_object_read(const struct arguments *arguments, const char **function,
                        struct error *error)
{
    static const char key[] = "function=";
    static const char *const refused[] = {"limit", "loop-mode", "normalize", "fail-if"};
    const char *value = arguments_value(arguments, "source-object", NULL);
    *function = NULL;
    if (!value)
        return true;
    if (!text_starts_with(value, key) || !value[strlen(key)])
        return error_usage(error, "-source-object takes function=NAME, not '%s'", value);
    if (!text_equals(arguments->subject, "hotspots")) {
        error_usage(error, "%s does not take -source-object", arguments->subject);
        return error_hint(error, "use -report hotspots");
    }
    array_for_each(given, &arguments->options)
        for (size_t i = 0; i < COUNT_OF(refused); i++)
            if (text_equals(given->option->name, refused[i]))
                return error_usage(error, "-source-object does not go with -%s", refused[i]);
    if (arguments_value_at(arguments, "result-dir", 1) &&
        !arguments_switch(arguments, "merge", false))
        return error_usage(error,
                           "-source-object lists one result, or the sum of several with -merge");
    *function = value + strlen(key);
    return true;
}
