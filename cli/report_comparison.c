#include "cli/report_comparison.h"

#include "cli/action.h"
#include "cli/message.h"
#include "cli/report_input.h"

static bool check_request(const struct arguments *arguments, const struct report_type *type,
                          struct error *error)
{
    if (arguments_value_at(arguments, "result-dir", 2)) {
        error_usage(error, "a difference is of two results, not more");
        return error_hint(error, "add -merge for their sum");
    }
    if (!(type->abilities & CAN_COMPARE)) {
        error_usage(error, "%s cannot show the difference of two results", type->name);
        return error_hint(error, "use -report hotspots or top-down, or add -merge for their sum");
    }
    return !arguments_value(arguments, "cumulative-threshold-percent", NULL) ||
           error_usage(error, "a difference does not take -cumulative-threshold-percent");
}

bool comparison_request_read(struct comparison_request *request, const struct arguments *arguments,
                             const struct report_type *type, struct error *error)
{
    request->is_wanted = arguments_value_at(arguments, "result-dir", 1) &&
                         !arguments_switch(arguments, "merge", false);
    const char *normalization = arguments_value(arguments, "normalize", NULL), *text;
    if (!request->is_wanted) {
        if (!normalization && !arguments_value(arguments, "fail-if", NULL))
            return true;
        error_usage(error, "-%s compares two results", normalization ? "normalize" : "fail-if");
        return error_hint(error, "give -r NEW -r OLD, without -merge");
    }
    for (size_t i = 0; (text = arguments_value_at(arguments, "fail-if", i)); i++) {
        array_push(&request->conditions, (struct condition){0});
        if (!condition_init(&request->conditions.items[i], text, error))
            return false;
    }
    return check_request(arguments, type, error) &&
           (!normalization ||
            comparison_set_normalization(&request->comparison, normalization, error));
}

bool comparison_request_open(struct comparison_request *request, const struct arguments *arguments,
                             struct error *error)
{
    for (size_t side = 0; side < 2; side++) {
        request->results[side] = report_input_open_at(arguments, side, error);
        if (!request->results[side])
            return false;
        request->comparison.results[side] = request->results[side];
    }
    return true;
}

static char *describe(const struct judgement *judgement)
{
    struct cell_scratch scratch[4];
    const char *first = cell_readable(judgement->first, &scratch[0]);
    const char *second = cell_readable(judgement->second, &scratch[1]);
    if (judgement->change.type == CELL_EMPTY)
        return string_format("%s against %s", first, second);
    return string_format("%s against %s, a change of %s give or take %s", first, second,
                         cell_readable(judgement->change, &scratch[2]),
                         cell_readable(judgement->error, &scratch[3]));
}

bool comparison_request_judge(const struct comparison_request *request, const struct query *query,
                              int *exit_status, struct error *error)
{
    array_for_each(condition, &request->conditions) {
        struct judgement judgement;
        if (!condition_judge(condition, &request->comparison, query, &judgement, error))
            return false;
        AUTO_FREE char *figures = describe(&judgement);
        if (judgement.outcome == OUTCOME_NOT_MET) {
            message_notice("'%s' does not hold: %s", condition->text, figures);
        } else if (judgement.outcome == OUTCOME_IN_DOUBT) {
            message_warning("'%s' may hold, but not beyond sampling error: %s", condition->text,
                            figures);
        } else {
            message_warning("'%s' holds: %s", condition->text, figures);
            *exit_status = STATUS_CONDITION_HELD;
        }
    }
    return true;
}

void comparison_request_deinit(struct comparison_request *request)
{
    array_for_each(condition, &request->conditions)
        condition_deinit(condition);
    array_deinit(&request->conditions);
    result_closep(&request->results[0]);
    result_closep(&request->results[1]);
}
