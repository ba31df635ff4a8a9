#include "cli/command_line.h"

#include <ctype.h>

#include "cli/option_names.h"
#include "cli/suggest.h"
#include "common/cleanup.h"
#include "common/text.h"

static const char negation[] = "no-";

void command_line_deinit(struct command_line *line)
{
    arguments_deinit(&line->arguments);
}

static bool is_option(const char *word)
{
    return word && word[0] == '-' && word[1] && !text_equals(word, "--");
}

/* `-` and `-5` are values; `-q` and `--` say that the value was left out. */
static bool is_value(const char *word)
{
    return word && !(word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1])));
}

/* Consumes one option and its value. A missing value is left NULL, in case `-help` follows. */
static bool read_option(char *const **words, struct given_option *given, struct error *error)
{
    const char *word = *(*words)++;
    word += word[1] == '-' ? 2 : 1;
    const char *equals = strchrnul(word, '=');
    AUTO_FREE char *typed = string_format("%.*s", (int)(equals - word), word);

    bool is_negated = text_starts_with(typed, negation);
    const struct cli_option *option =
        option_resolve(typed + (is_negated ? strlen(negation) : 0), error);
    if (!option)
        return false;
    if (is_negated && (option->argument || action_named(option->name)))
        return error_usage(error, "-%s is not a switch, so there is no -%s", option->name, typed);
    if (*equals && !option->argument)
        return error_usage(error, "-%s%s takes no value", is_negated ? negation : "", option->name);

    *given = (struct given_option){.option = option, .is_negated = is_negated};
    if (*equals)
        given->value = equals + 1;
    else if (option->argument && is_value(**words))
        given->value = *(*words)++;
    return true;
}

static bool refuse_no_action(const char *first_word, struct error *error)
{
    error_usage(error, "no action given");
    if (first_word && action_named(first_word))
        return error_hint(error, "actions start with a dash: -%s", first_word);
    return error_hint(error, "try `prof -collect hotspots -- %s`, or `prof -help`",
                      first_word ? first_word : "PROGRAM");
}

const struct action *command_line_companion(const struct command_line *line)
{
    array_for_each(given, &line->arguments.options)
        if (line->action->companion && action_named(given->option->name) == line->action->companion)
            return line->action->companion;
    return NULL;
}

static bool choose_action(struct command_line *line, struct error *error)
{
    bool has_help = false;
    const struct action *companion = NULL;
    array_for_each(given, &line->arguments.options) {
        const struct action *action = action_named(given->option->name);
        if (action == &action_help) {
            has_help = true;
        } else if (action && line->action && !companion && action == line->action->companion) {
            companion = action;
            line->arguments.subject = given->value;
        } else if (action && line->action && action->companion == line->action) {
            companion = line->action;
            line->action = action;
        } else if (action && line->action) {
            return error_usage(error, "one action at a time: found -%s and -%s",
                               line->action->option.name, action->option.name);
        } else if (action) {
            line->action = action;
            line->arguments.subject = given->value;
        }
    }
    line->wants_help = has_help && line->action;
    if (has_help && companion)
        line->arguments.subject = NULL;
    if (has_help && !line->action)
        line->action = &action_help;
    return true;
}

static bool refuse_foreign_option(const struct action *action, const char *name,
                                  struct error *error)
{
    CLEANUP(word_list_deinit) struct word_list owners = {0};
    for (const struct action *const *other = all_actions; *other; other++)
        if (action_option(*other, name))
            array_push(&owners, (*other)->option.name);
    AUTO_FREE char *owner_names = word_list_join(&owners, "-");
    error_usage(error, "-%s is not an option of -%s", name, action->option.name);
    return error_hint(error, "it goes with %s", owner_names);
}

/* Two actions may each have their own row for one name; from here on it is this action's. */
static bool bind_options(struct command_line *line, struct error *error)
{
    const struct action *companion = command_line_companion(line);
    array_for_each(given, &line->arguments.options) {
        const struct cli_option *own = action_option(line->action, given->option->name);
        if (!own && companion)
            own = action_option(companion, given->option->name);
        if (!own)
            return refuse_foreign_option(line->action, given->option->name, error);
        given->option = own;
    }
    return true;
}

static const struct choices *wanted_choices(const struct arguments *arguments)
{
    array_for_each(given, &arguments->options)
        if (given->value && text_equals(given->value, "?") && given->option->choices)
            return given->option->choices;
    return NULL;
}

static bool check_complete(const struct command_line *line, struct error *error)
{
    const char *action_name = line->action->option.name;
    array_for_each(given, &line->arguments.options) {
        const struct cli_option *option = given->option;
        if (option->argument && !(given->value && *given->value)) {
            error_usage(error, "-%s needs a value: -%s %s", option->name, option->name,
                        option->argument);
            return error_hint(error, "see `prof -help %s`", action_name);
        }
    }
    if (*line->arguments.operands && !(command_line_companion(line) ?: line->action)->operands) {
        error_usage(error, "-%s does not expect '%s'", action_name, *line->arguments.operands);
        return error_hint(error, "see `prof -help %s`", action_name);
    }
    return true;
}

bool command_line_scan(char *const *words, struct command_line *line, struct error *error)
{
    *line = (struct command_line){0};
    while (is_option(*words)) {
        struct given_option given;
        if (!read_option(&words, &given, error))
            return false;
        array_push(&line->arguments.options, given);
    }
    line->arguments.operands = words + (*words && text_equals(*words, "--"));
    return choose_action(line, error);
}

bool command_line_parse(char *const *words, struct command_line *line, struct error *error)
{
    if (!command_line_scan(words, line, error))
        return false;
    if (line->wants_help)
        return true;
    if (line->action && !bind_options(line, error))
        return false;
    line->wanted_choices = wanted_choices(&line->arguments);
    if (line->wanted_choices)
        return true;
    if (!line->action)
        return refuse_no_action(*line->arguments.operands, error);
    return check_complete(line, error);
}
