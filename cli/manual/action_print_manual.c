/* `prof -print-manual` copies prof.1.in from stdin, and fills in its @LINES@ from the tables. */
#include "cli/help.h"
#include "cli/knobs.h"
#include "cli/option_names.h"
#include "common/cleanup.h"
#include "common/text.h"

/* Every character must reach the reader as it is typed, so that it can be searched and pasted. */
static void print_escaped(const char *text)
{
    static const char special[] = "-\\'`~^\"";
    static const char *const escapes[] = {"\\-",   "\\e",   "\\(aq", "\\(ga",
                                          "\\(ti", "\\(ha", "\\(dq"};
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found)
            fputs(escapes[found - special], stdout);
        else
            putchar(*text);
    }
}

static void print_line(const char *text)
{
    if (text[0] == '.')
        fputs("\\&", stdout);
    print_escaped(text);
    putchar('\n');
}

/* What is typed as it stands is bold, and placeholders, which are words in capitals, are italic. */
static void print_syntax(const char *text)
{
    while (*text) {
        size_t length = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
        const char *font = "I";
        if (!length) {
            length = strspn(text, " ,.[]|");
            font = "R";
        }
        if (!length) {
            length = strcspn(text, " ,[]|=:");
            length += text[length] == '=' || text[length] == ':';
            font = "B";
        }
        AUTO_FREE char *piece = string_format("%.*s", (int)length, text);
        printf("\\f%s", font);
        print_escaped(piece);
        text += length;
    }
    puts("\\fR");
}

static void print_choices(const struct choices *choices)
{
    struct choice choice;
    for (size_t i = 0; (choice = choices_at(choices, i)).name; i++) {
        if (!choice.help)
            continue;
        puts(".TP 22");
        print_syntax(choice.name);
        print_line(choice.help);
        puts(".PD 0");
    }
    puts(".PD");
}

static void print_entry(const char *term, const struct cli_option *option)
{
    puts(".TP 7");
    print_syntax(term);
    print_line(option->help);
    if (option->is_repeatable)
        puts("May be repeated.");
    if (option->choices) {
        puts(".RS");
        print_choices(option->choices);
        puts(".RE");
    }
}

static void print_option(const struct cli_option *option)
{
    AUTO_FREE char *term = help_option_term(option);
    print_entry(term, option);
}

/* The first action that has this option in the same sense; it is described only there. */
static const struct action *describer_of(const struct cli_option *option)
{
    for (const struct action *const *action = all_actions;; action++) {
        const struct cli_option *own = action_option(*action, option->name);
        if (own && text_equals(own->help, option->help))
            return *action;
    }
}

/* Describes those of the action's options that are its own, or names those that are another's. */
static void print_options(const struct action *action, const struct action *describer)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (size_t i = 0; i < MAX_OPTION_TABLES; i++) {
        for (const struct cli_option *option = action->option_tables[i]; option && option->name;
             option++) {
            if (option->is_hidden || describer_of(option) != describer)
                continue;
            if (describer == action)
                print_option(option);
            else
                buffer_printf(&names, "%s-%s", names.size ? ", " : "", option->name);
        }
    }
    if (!names.size)
        return;
    printf(".PP\nAs for \\fB\\-");
    print_escaped(describer->option.name);
    puts("\\fR:");
    print_syntax(buffer_text(&names));
}

static void print_action(const struct action *action)
{
    AUTO_FREE char *term = help_option_term(&action->option);
    printf(".SS ");
    print_line(term);
    print_line(action->option.help);
    if (action->option.choices)
        print_choices(action->option.choices);
    print_options(action, action);
    for (const struct action *const *earlier = all_actions; *earlier != action; earlier++)
        print_options(action, *earlier);
    if (!action->examples)
        return;
    puts(".PP\nFor example:\n.PP\n.RS 2\n.EX");
    for (const char *const *example = action->examples; *example; example++)
        print_line(*example);
    puts(".EE\n.RE");
}

static void print_usage(const struct action *action)
{
    AUTO_FREE char *usage = help_usage(action, NULL);
    print_syntax(usage);
    puts(".br");
}

static void for_each_action(void (*print)(const struct action *action))
{
    for (const struct action *const *action = all_actions; *action; action++)
        if (!(*action)->option.is_hidden)
            print(*action);
}

static void print_knobs(void)
{
    const struct cli_option *knob;
    for (size_t i = 0; (knob = knobs_at(~0U, i)); i++) {
        AUTO_FREE char *term = string_format("%s=%s", knob->name, knob->argument);
        print_entry(term, knob);
    }
}

static bool run(UNUSED const struct arguments *arguments, UNUSED int *exit_status,
                struct error *error)
{
    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) >= 0;) {
        if (text_equals(line, "@TITLE@\n"))
            puts(".TH PROF 1 \"\" \"prof " PROF_VERSION "\" \"User Commands\"");
        else if (text_equals(line, "@SYNOPSIS@\n"))
            for_each_action(print_usage);
        else if (text_equals(line, "@GENERAL_OPTIONS@\n"))
            for (const struct cli_option *option = general_options; option->name; option++)
                print_option(option);
        else if (text_equals(line, "@ACTIONS@\n"))
            for_each_action(print_action);
        else if (text_equals(line, "@KNOBS@\n"))
            print_knobs();
        else
            fputs(line, stdout);
    }
    return !ferror(stdin) || error_system(error, "read the manual's text from stdin");
}

const struct action action_print_manual = {
    .option = {"print-manual", .is_hidden = true},
    .run = run,
};
