/* Prints the help on stdout, from the actions' tables. */
#pragma once

#include "cli/action.h"

void help_print_overview(void);
/* `topic` is one of the action's choices, or NULL. */
bool help_print_action(const struct action *action, const char *topic, struct error *error);
/* One entry of a list of options. `term` is how the option is written. */
void help_print_option(const char *term, const struct cli_option *option);
/* How an option is written: `-duration, -d SECONDS`. The caller frees it. */
char *help_option_term(const struct cli_option *option);
/* The same for a whole call of an action. */
char *help_usage(const struct action *action, const char *topic);
