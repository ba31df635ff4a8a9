#include "cli/report_query.h"

#include <ctype.h>

#include "cli/suggest.h"
#include "common/text.h"

static struct choice group_key_at(size_t index)
{
    if (index >= KEY_COUNT)
        return (struct choice){0};
    return (struct choice){group_keys[index].name, group_keys[index].help};
}

static struct choice filter_key_at(size_t index)
{
    if (index == KEY_COUNT)
        return (struct choice){FILTER_STACK, "A function anywhere in the stack."};
    return group_key_at(index);
}

static struct choice call_stack_mode_at(size_t index)
{
    static const char *const help[CALL_STACK_MODE_COUNT] = {
        [CALL_STACK_ALL] = "Keep them.",
        [CALL_STACK_USER_ONLY] = "Charge them to the application's function that called them.",
        [CALL_STACK_USER_PLUS_ONE] = "Keep only those that the application calls itself.",
    };
    if (index >= CALL_STACK_MODE_COUNT)
        return (struct choice){0};
    return (struct choice){call_stack_mode_names[index], help[index]};
}

static struct choice loop_mode_at(size_t index)
{
    static const char *const help[LOOP_MODE_COUNT] = {
        [LOOPS_HIDDEN] = "A loop's time is its function's.",
        [LOOPS_AND_FUNCTIONS] = "A loop is a frame of its own, under its function.",
        [LOOPS_ONLY] = "Loops are the only frames, and have the time of what they call.",
    };
    if (index >= LOOP_MODE_COUNT)
        return (struct choice){0};
    return (struct choice){loop_mode_names[index], help[index]};
}

static const struct choices loop_mode_choices = {.noun = "loop mode", .at = loop_mode_at};
const struct choices group_key_choices = {.noun = "grouping", .at = group_key_at};
static const struct choices filter_key_choices = {.noun = "filter key", .at = filter_key_at};
static const struct choices call_stack_mode_choices = {.noun = "call stack mode",
                                                       .at = call_stack_mode_at};

const struct cli_option report_query_options[] = {
    {"metric", NULL, "NAME",
     .help = "What to measure: cpu-time, wait-time, wall-time, allocated, live, read, written or "
             "an event, if the result has it. Default: the analysis's main one.",
     .usual_values = "cpu-time wait-time wall-time allocated live read written"},
    {"filter", NULL, "KEY=VALUE",
     .help = "Keep only the samples that match; with !=, leave them out. A * matches anything. "
             "Repeats of one key mean either, different keys mean both.",
     .choices = &filter_key_choices, .is_repeatable = true},
    {"time-filter", NULL, "FROM:UNTIL",
     .help = "Keep only these seconds from the start. Either end may be left out."},
    {"inline-mode", NULL, "on|off",
     .help = "With off, inlined functions count as the one that holds their code. Default: on."},
    {"call-stack-mode", NULL, "MODE",
     .help = "What becomes of the frames of the system and the JDK. Default: all.",
     .choices = &call_stack_mode_choices},
    {"loop-mode", NULL, "MODE", .help = "Whether loops show as frames. Default: function-only.",
     .choices = &loop_mode_choices},
    {"merge", .help = "Take the sum of all results that -r names, as if one ran after the other."},
    {0},
};

static bool refuse_key(const char *user, const char *name, unsigned allowed, struct error *error)
{
    error_usage(error, "%s cannot be grouped by %s", user, name);
    CLEANUP(word_list_deinit) struct word_list names = {0};
    for (size_t key = 0; key < KEY_COUNT; key++)
        if (allowed & KEY_BIT(key))
            array_push(&names, group_keys[key].name);
    if (!names.count)
        return error_hint(error, "use -report hotspots -group-by %s", name);
    AUTO_FREE char *list = word_list_join(&names, "");
    return error_hint(error, "use %s, or else -report hotspots", list);
}

static bool read_grouping(const struct arguments *arguments, const char *user, unsigned allowed,
                          struct query *query, struct error *error)
{
    const char *list;
    for (size_t i = 0; (list = arguments_value_at(arguments, "group-by", i)); i++) {
        AUTO_FREE char *names = string_copy(list);
        for (char *rest = names, *name; (name = strsep(&rest, ","));) {
            size_t key;
            if (!choices_find(&group_key_choices, name, &key, error))
                return false;
            if (!(allowed & KEY_BIT(key)))
                return refuse_key(user, name, allowed, error);
            if (!query_set(query, "group-by", name, error))
                return false;
        }
    }
    return true;
}

/* The query would refuse a wrong word too, but without the nearest right ones. */
static bool check_choice(const struct given_option *given, struct error *error)
{
    const struct choices *choices = given->option->choices;
    int length = (int)strcspn(given->value, choices == &filter_key_choices ? "!=" : "");
    AUTO_FREE char *word = string_format("%.*s", length, given->value);
    size_t index;
    return !choices || choices_find(choices, word, &index, error);
}

/* VTune's recipes have such a filter. Titles start with a capital, and keys do not. */
static bool is_column_title(const struct given_option *given)
{
    return given->option->choices == &filter_key_choices && !strchr(given->value, '=') &&
           (isupper((unsigned char)*given->value) || *given->value == '%');
}

static const char **read_binary_dirs(const struct arguments *arguments)
{
    struct word_list dirs = {0};
    for (const char *dir = ""; dir;) {
        dir = arguments_value_at(arguments, "search-dir", dirs.count);
        array_push(&dirs, dir); /* the NULL too */
    }
    return dirs.items;
}

bool report_query_read(const struct arguments *arguments, const char *user, unsigned allowed,
                       struct query *query, struct error *error)
{
    query->binary_dirs = read_binary_dirs(arguments);
    for (const struct cli_option *option = report_query_options; option->name; option++)
        array_for_each(given, &arguments->options)
            if (given->option == option && given->value && !is_column_title(given) &&
                !(check_choice(given, error) &&
                  query_set(query, option->name, given->value, error)))
                return false;
    return read_grouping(arguments, user, allowed, query, error);
}
