/* The agent's options, `key=value` joined by commas, as arguments for prof, which judges them. */
#pragma once

#include <stddef.h>

#include "agent/standalone/problem.h"

enum {
    MAX_OPTIONS = 64
};

struct options {
    char *arguments[MAX_OPTIONS];
    size_t argument_count;
    bool names_analysis;
    bool wants_perf_map;
};

/* Needs options_deinit() after a failure too. */
bool options_init(struct options *options, const char *text, struct problem *problem);
void options_deinit(struct options *options);

/* Puts prof's usage error in the agent's terms. Returns false. */
bool options_explain_refusal(const char *error, const char *hint, struct problem *problem);
