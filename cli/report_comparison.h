/* -report with two results: -normalize and -fail-if. */
#pragma once

#include "cli/arguments.h"
#include "report/compare/condition.h"
#include "report/report.h"

struct comparison_request {
    bool is_wanted;
    struct comparison comparison;
    ARRAY(struct condition) conditions;
    struct result *results[2];
};

/* Needs comparison_request_deinit() even after a failure. */
bool comparison_request_read(struct comparison_request *request, const struct arguments *arguments,
                             const struct report_type *type, struct error *error);
bool comparison_request_open(struct comparison_request *request, const struct arguments *arguments,
                             struct error *error);
/* Says how each condition came out, and sets the exit status if one is met. */
bool comparison_request_judge(const struct comparison_request *request, const struct query *query,
                              int *exit_status, struct error *error);
void comparison_request_deinit(struct comparison_request *request);
