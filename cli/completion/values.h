/* The values that an option can take here and now. */
#pragma once

#include "cli/command_line.h"
#include "cli/completion/offer.h"

/* `line` is what precedes the value. */
void offer_values(struct offer *offer, const struct cli_option *option,
                  const struct command_line *line);
