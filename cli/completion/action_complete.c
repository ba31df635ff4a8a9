/*
 * `prof -complete -- WORD...` tells the scripts beside this file what the last word can become. It
 * reads the others with prof's own parser and tables, so the shells need to know neither.
 */
#include "cli/completion/values.h"
#include "cli/option_names.h"
#include "common/cleanup.h"
#include "common/text.h"

static bool is_given(const struct command_line *line, const struct cli_option *option)
{
    array_for_each(given, &line->arguments.options)
        if (text_equals(given->option->name, option->name))
            return true;
    return false;
}

static void add_option(struct offer *offer, const struct command_line *line,
                       const struct cli_option *option)
{
    if (option->is_hidden || (is_given(line, option) && !option->is_repeatable))
        return;
    const char *dashes = text_starts_with(offer->word, "--") ? "--" : "-";
    offer_add(offer, dashes, option->name, option->help);
    if (option->is_default_on) {
        AUTO_FREE char *negation = string_format("no-%s", option->name);
        AUTO_FREE char *help = string_format("Turn -%s off", option->name);
        offer_add(offer, dashes, negation, help);
    }
}

static void add_table(struct offer *offer, const struct command_line *line,
                      const struct cli_option *table)
{
    for (const struct cli_option *option = table; option && option->name; option++)
        add_option(offer, line, option);
}

static void add_options_of(struct offer *offer, const struct command_line *line,
                           const struct action *action)
{
    for (size_t i = 0; action && i < MAX_OPTION_TABLES; i++)
        add_table(offer, line, action->option_tables[i]);
    add_table(offer, line, general_options);
}

static bool takes_program(const struct command_line *line)
{
    const struct action *action =
        line->action ? command_line_companion(line) ?: line->action : NULL;
    return action && action->operands && strstr(action->operands, "PROGRAM");
}

static void offer_options(struct offer *offer, const struct command_line *line)
{
    const struct action *chosen = line->action;
    for (const struct action *const *action = all_actions; *action; action++)
        if (!chosen || *action == chosen->companion || (*action)->companion == chosen ||
            *action == &action_help)
            add_option(offer, line, &(*action)->option);
    if (chosen) {
        add_options_of(offer, line, chosen);
        add_options_of(offer, line, command_line_companion(line));
    } else if (!offer->lines.count) {
        /* Options may precede their action. */
        for (const struct action *const *action = all_actions; *action; action++)
            add_options_of(offer, line, *action);
    }
    if (takes_program(line))
        offer_add(offer, "--", "", "The program to profile follows");
}

/* Two actions may each have their own row for one name. */
static void offer_values_of(struct offer *offer, const struct command_line *line,
                            const struct cli_option *option)
{
    const struct cli_option *own = line->action ? action_option(line->action, option->name) : NULL;
    if (option->argument)
        offer_values(offer, own ?: option, line);
}

/* For `-option=value`. */
static void offer_joined_values(struct offer *offer, const struct command_line *line)
{
    const char *name = offer->word + strspn(offer->word, "-"), *equals = strchr(name, '=');
    AUTO_FREE char *typed = string_format("%.*s", (int)(equals - name), name);
    struct error ignored;
    const struct cli_option *option = option_resolve(typed, &ignored);
    offer->rest = equals + 1;
    if (option)
        offer_values_of(offer, line, option);
}

static void offer_help_topics(struct offer *offer, char *const *topics)
{
    for (const struct action *const *action = all_actions; *action; action++) {
        const struct cli_option *option = &(*action)->option;
        if (!topics[0] && !option->is_hidden)
            offer_add(offer, option->name, "", option->help);
        else if (topics[0] && !topics[1] && option->choices && text_equals(topics[0], option->name))
            offer_add_choices(offer, option->choices, "");
    }
}

/* `words` are the `count` that precede the one to complete. */
static void offer_after(struct offer *offer, char *const *words, size_t count)
{
    CLEANUP(command_line_deinit) struct command_line line;
    struct error ignored;
    if (!command_line_scan(words, &line, &ignored))
        return;
    const struct arguments *arguments = &line.arguments;
    const struct given_option *last =
        arguments->options.count ? &arguments->options.items[arguments->options.count - 1] : NULL;
    bool has_dash = offer->word[0] == '-';
    bool is_past_options = *arguments->operands || (count && text_equals(words[count - 1], "--"));

    if (line.action == &action_help) {
        offer_help_topics(offer, arguments->operands);
    } else if (!is_past_options && !has_dash && last && last->option->argument && !last->value) {
        offer_values_of(offer, &line, last->option);
    } else if (!is_past_options && has_dash && strchr(offer->word, '=')) {
        offer_joined_values(offer, &line);
    } else if (!is_past_options && (has_dash || !offer->word[0])) {
        offer_options(offer, &line);
    } else if (takes_program(&line)) {
        offer->fallback = "command";
        offer->command_start = 1 + (arguments->operands - words);
    }
}

static bool run(const struct arguments *arguments, UNUSED int *exit_status, struct error *error)
{
    size_t count = 0;
    while (arguments->operands[count])
        count++;
    if (count == 0)
        return error_usage(error, "-complete needs the word to complete");
    AUTO_FREE char **before = alloc_zeroed(count, sizeof(*before));
    memcpy(before, arguments->operands, (count - 1) * sizeof(*before));

    const char *word = arguments->operands[count - 1];
    CLEANUP(offer_deinit) struct offer offer = {word, word, .fallback = "nothing"};
    offer_after(&offer, before, count - 1);
    offer_print(&offer);
    return true;
}

const struct action action_complete = {
    .option = {"complete", .is_hidden = true},
    .operands = "WORD...",
    .run = run,
};
