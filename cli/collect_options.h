/* The options of `-collect`, and what they ask of the collector. */
#pragma once

#include "cli/arguments.h"
#include "collector/collection.h"

extern const struct cli_option collect_option_table[];

struct collect_request {
    struct collection_options options; /* points into the rest, and into the arguments */
    struct job_rank job;
    char *result_pattern;
    ARRAY(char *) labels;
    struct debug_folders *debug_folders;
    bool wants_summary;
};

/* Fills in all but `agent_path`. The request needs its deinit even after a failure. */
bool collect_request_init(struct collect_request *request, const struct arguments *arguments,
                          const struct choices *types, struct error *error);
void collect_request_deinit(struct collect_request *request);

bool collect_wants_summary(const struct arguments *arguments, bool *wants_summary,
                           struct error *error);
