/* Names a result's native addresses again, from the files that have the same build ids. */
#pragma once

#include "native/debug_folders.h"
#include "result/reader.h"

/* The counts are of the addresses that the result's stacks hold. */
struct module_outcome {
    uint32_t module;
    size_t addresses;
    size_t improved;
    size_t without_symbol;
    size_t with_line;
    char *debug_path; /* the last file that improved any, or NULL */
};

struct finalize_outcome {
    ARRAY(struct module_outcome) modules;
    size_t improved;
};

/*
 * Changes the opened result only, whose stacks get new ids. No address ends up with less than it
 * had. Deinitialise the outcome whether this fails or not.
 */
bool result_finalize(struct result *result, const struct debug_folders *folders,
                     struct finalize_outcome *outcome, struct error *error);
void finalize_outcome_deinit(struct finalize_outcome *outcome);

/* As FACT_SOURCE_DIRS, but given after the collection. */
#define FACT_LATER_SOURCE_DIRS "later-source-dirs"
void result_set_later_source_dirs(struct result *result, const char *dirs);

/* Stores those names and folders in the result's directory, whole or not at all. */
bool result_save_names(const struct result *result, struct error *error);
