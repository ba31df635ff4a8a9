/* The workload Transitions, whose thread keeps passing between kinds of code. */
#pragma once

#include "tests/unit/stepper.h"

/* Compiles `source` into `folder`, and starts it under the stepper. */
bool transitions_start(struct stepper *stepper, const char *source, const char *folder);
