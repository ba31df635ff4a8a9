/*
 * An action is one thing that prof can be asked to do. Its tables drive parsing, help and dispatch,
 * so adding one takes a file, a declaration here and a row in actions.c.
 */
#pragma once

#include "cli/arguments.h"
#include "cli/option.h"
#include "common/error.h"

enum exit_status {
    STATUS_DONE = 0,
    STATUS_USAGE = 1,
    STATUS_FAILED = 2,
    STATUS_CONDITION_HELD = 3,
    STATUS_TARGET_FAILED = 4,
};

enum {
    MAX_OPTION_TABLES = 4
};

struct action {
    struct cli_option option; /* the one that selects it, such as `-report NAME` */
    /* Actions may share a table. An option's name takes an argument in all actions or in none. */
    const struct cli_option *option_tables[MAX_OPTION_TABLES];
    const char *operands;        /* for the usage line; NULL if no plain words may follow */
    const char *const *examples; /* whole command lines, NULL-terminated; may be NULL */
    /* Optional: an action that may be given too, with its options, subject and operands. */
    const struct action *companion;

    /*
     * On failure main() prints the error, and exits with STATUS_USAGE or STATUS_FAILED as it says.
     * Otherwise it exits with `*exit_status`, which starts as STATUS_DONE, once stdout is flushed.
     */
    bool (*run)(const struct arguments *arguments, int *exit_status, struct error *error);

    /* Optional: prints the end of `-help ACTION [TOPIC]`. `topic` is a valid choice, or NULL. */
    void (*print_more_help)(const char *topic);
};

extern const struct action action_collect;
extern const struct action action_collect_with;
extern const struct action action_report;
extern const struct action action_view;
extern const struct action action_export;
extern const struct action action_import;
extern const struct action action_finalize;
extern const struct action action_archive;
extern const struct action action_command;
extern const struct action action_monitor;
extern const struct action action_list;
extern const struct action action_doctor;
extern const struct action action_help;
extern const struct action action_version;
extern const struct action action_serve_remote;
extern const struct action action_complete;
extern const struct action action_print_manual;

/* In the order of the help; NULL-terminated. */
extern const struct action *const all_actions[];

/* Those that every action takes. */
extern const struct cli_option general_options[];
