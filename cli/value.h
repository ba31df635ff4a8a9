/*
 * Parses the values of options and knobs. A failure is a usage error, in which `what` names the
 * option as the user knows it: "-limit".
 */
#pragma once

#include <sched.h>
#include <stdint.h>

#include "common/error.h"

bool value_parse_integer(const char *what, const char *text, uint64_t min, uint64_t max,
                         uint64_t *value, struct error *error);
/* Plain decimal notation, with a point in every locale. */
bool value_parse_decimal(const char *what, const char *text, double min, double max, double *value,
                         struct error *error);
bool value_parse_seconds(const char *what, const char *text, double least, uint64_t *ns,
                         struct error *error);
/* A list such as 0,2-5, of numbers below `cpu_count`. */
bool value_parse_cpus(const char *what, const char *text, size_t cpu_count, cpu_set_t *cpus,
                      struct error *error);
/* true, on, yes, 1 and their opposites. */
bool value_parse_boolean(const char *what, const char *text, bool *value, struct error *error);
