#include "cli/help.h"
#include "cli/option_names.h"

static bool run_help(const struct arguments *arguments, UNUSED int *exit_status,
                     struct error *error)
{
    char *const *words = arguments->operands;
    if (!words[0]) {
        help_print_overview();
        return true;
    }
    if (words[1] && words[2])
        return error_usage(error, "-help does not expect '%s'", words[2]);

    const struct cli_option *option = option_resolve(words[0], error);
    if (!option)
        return false;
    /* Asked about a plain option, show the first action that takes it. */
    for (const struct action *const *action = all_actions; *action; action++)
        if (action_option(*action, option->name))
            return help_print_action(*action, words[1], error);
    return error_usage(error, "there is no help on '%s'", words[0]);
}

const struct action action_help = {
    .option = {.name = "help",
               .short_name = "h",
               .help = "List the actions, or with an action's name, its options."},
    .operands = "[ACTION [TYPE]]",
    .examples = (const char *const[]){"prof -help collect", "prof -help report hotspots", NULL},
    .run = run_help,
};
