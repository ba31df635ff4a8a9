/* -target-system: the same command line, carried out on another machine. */
#pragma once

#include "cli/arguments.h"
#include "cli/choices.h"
#include "collector/collection.h"

/* `*result_dir` is the caller's to free, and NULL if the prof there made no result. */
bool collect_remotely(const struct arguments *arguments, const struct choices *types,
                      const struct collection_observer *observer, char **result_dir,
                      int *exit_status, struct error *error);
