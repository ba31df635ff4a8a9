/* Where reports and exports go. */
#pragma once

#include "common/error.h"

/* Prints a result's summary as text on stdout. */
bool print_summary(const char *result_dir, struct error *error);
