#include "cli/help.h"

#include "cli/terminal.h"
#include "common/buffer.h"
#include "common/cleanup.h"

enum {
    ENTRY_INDENT = 2,
    CHOICE_INDENT = 6,
};

char *help_option_term(const struct cli_option *option)
{
    struct buffer term = {0};
    buffer_printf(&term, "-%s%s", option->is_default_on ? "[no-]" : "", option->name);
    if (option->short_name)
        buffer_printf(&term, ", -%s", option->short_name);
    if (option->argument)
        buffer_printf(&term, " %s", option->argument);
    return buffer_take_text(&term);
}

void help_print_option(const char *term, const struct cli_option *option)
{
    AUTO_FREE char *text =
        string_format("%s%s", option->help, option->is_repeatable ? " May be repeated." : "");
    terminal_print_definition(ENTRY_INDENT, term, text);
    if (option->choices)
        choices_print(option->choices, CHOICE_INDENT);
}

static void print_table(const struct cli_option *table)
{
    for (const struct cli_option *option = table; option && option->name; option++) {
        if (option->is_hidden)
            continue;
        AUTO_FREE char *term = help_option_term(option);
        help_print_option(term, option);
    }
}

void help_print_overview(void)
{
    puts("prof is a sampling profiler: Java, native and kernel frames in one stack.\n"
         "\n"
         "Usage: prof ACTION [OPTION...] [[--] PROGRAM [ARGUMENT...]]\n"
         "\n"
         "Actions:");
    for (const struct action *const *action = all_actions; *action; action++) {
        if ((*action)->option.is_hidden)
            continue;
        AUTO_FREE char *term = help_option_term(&(*action)->option);
        terminal_print_definition(ENTRY_INDENT, term, (*action)->option.help);
    }
    puts("\nExamples:");
    for (const struct action *const *action = all_actions; *action; action++)
        if ((*action)->examples)
            printf("  %s\n", (*action)->examples[0]);
    puts("\nOptions take one dash or two, and may be cut short while they stay unique.\n"
         "`man prof` has them all.");
}

char *help_usage(const struct action *action, const char *topic)
{
    const char *subject = topic ? topic : action->option.argument;
    struct buffer usage = {0};
    buffer_printf(&usage, "prof -%s", action->option.name);
    if (subject)
        buffer_printf(&usage, " %s", subject);
    if (action->option_tables[0])
        buffer_append_text(&usage, " [OPTION...]");
    if (action->operands)
        buffer_printf(&usage, " %s", action->operands);
    return buffer_take_text(&usage);
}

bool help_print_action(const struct action *action, const char *topic, struct error *error)
{
    const struct cli_option *own = &action->option;
    size_t index = 0;
    if (topic && !own->choices)
        return error_usage(error, "-%s has no help on '%s'", own->name, topic);
    if (topic && !choices_find(own->choices, topic, &index, error))
        return false;

    AUTO_FREE char *usage = help_usage(action, topic);
    printf("Usage: %s\n\n", usage);
    const char *topic_help = topic ? choices_at(own->choices, index).help : NULL;
    AUTO_FREE char *term = help_option_term(own);
    if (topic_help)
        terminal_print_definition(ENTRY_INDENT, topic, topic_help);
    else
        help_print_option(term, own);

    if (action->option_tables[0]) {
        puts("\nOptions:");
        for (size_t i = 0; i < MAX_OPTION_TABLES; i++)
            print_table(action->option_tables[i]);
        print_table(general_options);
    }
    if (action->print_more_help)
        action->print_more_help(topic);
    if (action->examples)
        puts("\nExamples:");
    for (const char *const *example = action->examples; example && *example; example++)
        printf("  %s\n", *example);
    return true;
}
