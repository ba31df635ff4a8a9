/* Turns what the user typed after the dash into an option's full name. */
#pragma once

#include "cli/action.h"

/* Takes full names, short names and abbreviations. Fails with a usage error. */
const struct cli_option *option_resolve(const char *typed, struct error *error);

/* The action that the option of this full name selects, or NULL. */
const struct action *action_named(const char *name);
/* The action's own row for the option of this full name, or NULL if it does not take it. */
const struct cli_option *action_option(const struct action *action, const char *name);
