/* The syntax of the command line. What the options mean is up to the action. */
#pragma once

#include "cli/action.h"

struct command_line {
    const struct action *action;
    struct arguments arguments;
    /* If either is set, the user asked a question, and the action is not to be run. */
    bool wants_help;                      /* `-help` beside another action */
    const struct choices *wanted_choices; /* `-option=?` */
};

/* `words` is argv without the program's name, and must outlive the result. */
bool command_line_parse(char *const *words, struct command_line *line, struct error *error);
/* Its first half, for a line that is still being typed: the action and values may be missing. */
bool command_line_scan(char *const *words, struct command_line *line, struct error *error);
void command_line_deinit(struct command_line *line);

/* The action's companion, if that was given too. */
const struct action *command_line_companion(const struct command_line *line);
