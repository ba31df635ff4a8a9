/* The conditions of -fail-if: `function=NAME total>+10%`, of the first result against the second.
 */
#pragma once

#include "report/compare/comparison.h"

struct condition {
    const char *text;
    struct query subject; /* has one filter, or none for the whole profile */
    bool is_above;
    double percent;
};

/* Borrows the text. Needs condition_deinit() even after a failure. */
bool condition_init(struct condition *condition, const char *text, struct error *error);
void condition_deinit(struct condition *condition);

enum outcome {
    OUTCOME_NOT_MET,
    OUTCOME_IN_DOUBT, /* it is met, but by less than the sampling error */
    OUTCOME_MET,
};

struct judgement {
    enum outcome outcome;
    struct cell first;
    struct cell second;
    struct cell change; /* empty if the second is 0 */
    struct cell error;  /* of the change */
};

/* Fails if nothing matches, or if there are too few samples to tell. */
bool condition_judge(const struct condition *condition, const struct comparison *comparison,
                     const struct query *query, struct judgement *judgement, struct error *error);
