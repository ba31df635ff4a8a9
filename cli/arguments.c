#include "cli/arguments.h"

#include "common/text.h"

void arguments_deinit(struct arguments *arguments)
{
    array_deinit(&arguments->options);
}

static const struct given_option *last_given(const struct arguments *arguments, const char *name)
{
    const struct given_option *last = NULL;
    array_for_each(given, &arguments->options)
        if (text_equals(given->option->name, name))
            last = given;
    return last;
}

const char *arguments_value(const struct arguments *arguments, const char *name,
                            const char *fallback)
{
    const struct given_option *given = last_given(arguments, name);
    return given ? given->value : fallback;
}

const char *arguments_value_at(const struct arguments *arguments, const char *name, size_t index)
{
    array_for_each(given, &arguments->options)
        if (text_equals(given->option->name, name) && index-- == 0)
            return given->value;
    return NULL;
}

bool arguments_switch(const struct arguments *arguments, const char *name, bool fallback)
{
    const struct given_option *given = last_given(arguments, name);
    return given ? !given->is_negated : fallback;
}
