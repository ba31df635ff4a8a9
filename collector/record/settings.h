#pragma once

#include "collector/target.h"

/* Records what is collected, how, and on what machine. */
void settings_record(struct recorder *recorder, const struct target *target);
