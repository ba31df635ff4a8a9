#pragma once

#include "collector/record/recorder.h"

/* Records who collects, and on what machine. */
void platform_record(struct recorder *recorder);

/* The words of a command, quoted so that a shell would take them as they are. Free it. */
char *command_text(char *const *arguments);
