#include "report/compare/difference.h"
#include "report/exports/export.h"
#include "report/formats/line_notes.h"
#include "report/hot_sources.h"
#include "report/source/source_report.h"
#include "report/viewer/viewer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/results.h"

#define SINK CLEANUP(sink_deinit) struct sink

static const char *metric_name(const struct result *result, size_t number)
{
    size_t id = number % result_row_count(result, TABLE_METRICS);
    return id ? result_string(result, result_metric(result, id)->name) : NULL;
}

static struct query choose_query(const struct result *result, struct report_choice choice)
{
    struct query query = {
        .metric = metric_name(result, choice.number >> 4),
        .hides_inlined = choice.modes & 1,
        .call_stack_mode = (choice.modes >> 1 & 3) % CALL_STACK_MODE_COUNT,
        .loop_mode = (choice.modes >> 3 & 3) % LOOP_MODE_COUNT,
        .finds_sources = choice.modes >> 5 & 1,
        .tells_uses_apart = choice.modes >> 5 & 1,
    };
    struct error ignored;
    const char *key = choice.keys[1] < KEY_COUNT ? group_keys[choice.keys[1]].name : FILTER_STACK;
    AUTO_FREE char *filter = string_format("%s%s=*a*", key, choice.number & 1 ? "!" : "");
    if (choice.modes >> 6 & 1)
        query_set(&query, "filter", filter, &ignored);
    if (choice.modes >> 7)
        query_set(&query, "time-filter", "0.001:0.1", &ignored);
    return query;
}

static void group(struct query *query, struct report_choice choice, unsigned allowed_keys)
{
    struct error ignored;
    for (size_t i = 0; i < COUNT_OF(choice.keys); i++)
        if (choice.keys[i] < KEY_COUNT && allowed_keys & KEY_BIT(choice.keys[i]))
            query_set(query, "group-by", group_keys[choice.keys[i]].name, &ignored);
}

static void print(const struct result *result, const struct report_type *type, struct query *query,
                  struct report_choice choice, bool compares)
{
    const struct format *format = format_at(choice.format % 8);
    struct error error = {0};
    group(query, choice, type->group_keys);
    if (!format || !format->print || !line_notes_prepare(format, type, compares, query, &error))
        return;
    struct comparison comparison = {{result, result}, .normalization = choice.number & 1};
    CLEANUP(report_destroyp)
    struct report *report = compares ? difference_create(type, &comparison, query, &error)
                                     : report_create(type, result, query, &error);
    SINK sink = {.fd = SINK_MEMORY};
    if (report)
        format->print(report, &(struct format_options){.width = choice.format & ~7U}, &sink);
    FUZZ_CHECK(report || error.message[0]);
}

static void ask_every_question(struct viewer *viewer, struct report_choice choice)
{
    static const char *const paths[] = {"api/model", "api/rows", "api/bins", "api/source",
                                        "api/assembly"};
    AUTO_FREE char *number = string_format("%d", choice.number & 15);
    const struct web_parameter parameters[] = {
        {"end", "100000"}, {"bins", "10"},       {"tracks", "0,1"},
        {"file", number},  {"function", number}, {choice.format & 1 ? "stack" : "from", number},
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct web_response response = {.status = WEB_OK};
        viewer_serve(viewer,
                     &(struct web_request){paths[i], false, parameters, COUNT_OF(parameters)},
                     &response);
        buffer_deinit(&response.body);
    }
}

static void view(const struct result *result, const struct query *query,
                 struct report_choice choice, bool as_page)
{
    struct error error = {0};
    CLEANUP(viewer_destroyp) struct viewer *viewer = viewer_create(result, NULL, query, &error);
    SINK sink = {.fd = SINK_MEMORY};
    if (viewer && as_page)
        viewer_write_page(viewer, &sink, &error);
    else if (viewer)
        ask_every_question(viewer, choice);
    CLEANUP(hot_sources_deinit) struct hot_sources sources = {0};
    hot_sources_init(&sources, result, &error);
}

void fuzz_report(const struct result *result, struct report_choice choice)
{
    CLEANUP(query_deinit) struct query query = choose_query(result, choice);
    enum report_action action = choice.action % ACTION_COUNT;
    size_t index = choice.action / ACTION_COUNT % 8;
    const struct report_type *type = report_type_at(index);
    const struct export_format *format = export_format_at(index);
    if (action == ACTION_REPORT && type) {
        print(result, type, &query, choice, false);
    } else if (action == ACTION_DIFFERENCE && type && type->abilities & CAN_COMPARE) {
        print(result, type, &query, choice, true);
    } else if (action == ACTION_LISTING) {
        size_t function = (choice.number & 15) % result_row_count(result, TABLE_FUNCTIONS);
        query.source_object = result_string(result, result_function(result, function)->name);
        print(result, &report_source_object, &query, choice, false);
    } else if (action == ACTION_EXPORT && format) {
        struct error error = {0};
        SINK sink = {.fd = SINK_MEMORY};
        group(&query, choice, format->group_keys);
        FUZZ_CHECK(format->write(result, &query, &sink, &error) || error.message[0]);
    } else if (action >= ACTION_SERVE) {
        view(result, &query, choice, action == ACTION_PAGE);
    }
}
