#include <stdio.h>

#include "cli/action.h"

static bool run_version(UNUSED const struct arguments *arguments, UNUSED int *exit_status,
                        UNUSED struct error *error)
{
    puts("prof " PROF_VERSION);
    return true;
}

const struct action action_version = {
    .option = {.name = "version", .short_name = "V", .help = "Print the version."},
    .run = run_version,
};
