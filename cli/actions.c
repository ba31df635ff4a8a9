#include "cli/action.h"

/* clang-format off */
const struct action *const all_actions[] = {
    &action_collect,
    &action_collect_with,
    &action_report,
    &action_view,
    &action_export,
    &action_import,
    &action_finalize,
    &action_archive,
    &action_command,
    &action_monitor,
    &action_list,
    &action_doctor,
    &action_help,
    &action_version,
    &action_serve_remote,
    &action_complete,
    &action_print_manual,
    NULL,
};
/* clang-format on */

const struct cli_option general_options[] = {
    {.name = "quiet", .short_name = "q", .help = "Print only warnings and errors on stderr."},
    {0},
};
