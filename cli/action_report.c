#include "cli/action.h"
#include "cli/message.h"
#include "cli/report_columns.h"
#include "cli/report_comparison.h"
#include "cli/report_input.h"
#include "cli/report_output.h"
#include "cli/source_dirs.h"
#include "cli/source_object.h"
#include "cli/value.h"
#include "cli/viewer_input.h"
#include "common/text.h"
#include "report/compare/difference.h"
#include "report/formats/line_notes.h"
#include "report/source/source_report.h"
#include "report/table_edit.h"

static struct choice report_choice_at(size_t index)
{
    const struct report_type *type = report_type_at(index);
    return type ? (struct choice){type->name, type->help} : (struct choice){0};
}

static struct choice format_choice_at(size_t index)
{
    const struct format *format = format_at(index);
    return format ? (struct choice){format->name, format->help} : (struct choice){0};
}

static const struct choices report_choices = {
    .noun = "report",
    .at = report_choice_at,
};

static const struct choices format_choices = {
    .noun = "format",
    .at = format_choice_at,
};

static const struct cli_option options[] = {
    {"format", NULL, "FORMAT", .help = "How the report is written. Default: text.",
     .choices = &format_choices},
    {"group-by", NULL, "KEY,...",
     .help = "What a row stands for. Default: function. In top-down, thread and the keys after it "
             "make the first levels.",
     .choices = &group_key_choices, .is_repeatable = true},
    {"csv-delimiter", NULL, "TEXT",
     .help =
         "For CSV: comma, tab, semicolon, colon, or any text. Default: comma; for vtune-csv, tab.",
     .usual_values = "comma tab semicolon colon"},
    {"column", NULL, "TITLE,...",
     .help = "Print only these columns, and those that name the row. A part of a title will do, "
             "and ? lists them.",
     .is_repeatable = true},
    {"sort-asc", "s", "TITLE,...", .help = "Sort by these columns, the least first.",
     .is_repeatable = true},
    {"sort-desc", "S", "TITLE,...", .help = "Sort by these columns, the greatest first.",
     .is_repeatable = true},
    {"limit", NULL, "N",
     .help = "Print N rows only; in the summary, N in each list; in the timeline, N bins."},
    {"cumulative-threshold-percent", NULL, "PERCENT",
     .help = "Print only the heaviest rows that together reach this share."},
    {"normalize", NULL, "HOW",
     .help = "With -r NEW -r OLD: compare shares (percent), or the cost of one operation, given "
             "how many each run did (ops:A,B).",
     .usual_values = "percent ops:"},
    {"fail-if", NULL, "CONDITION",
     .help = "With -r NEW -r OLD: exit with status 3 if this holds beyond sampling error, as in "
             "'function=NAME total>+10%'.",
     .is_repeatable = true},
    SOURCE_OBJECT_OPTION,
    SOURCE_SEARCH_DIR_OPTION,
    {0},
};

static bool read_limits(const struct arguments *arguments, struct query *query, struct error *error)
{
    const char *rows = arguments_value(arguments, "limit", NULL);
    const char *share = arguments_value(arguments, "cumulative-threshold-percent", NULL);
    uint64_t limit = 0;
    if (rows && !value_parse_integer("-limit", rows, 1, INT32_MAX, &limit, error))
        return false;
    query->limit = limit;
    return !share || value_parse_decimal("-cumulative-threshold-percent", share, 0.01, 100,
                                         &query->cumulative_percent, error);
}

static bool check_abilities(const struct arguments *arguments, const struct report_type *type,
                            struct error *error)
{
    static const struct {
        const char *option;
        enum report_ability ability;
    } needs[] = {{"sort-asc", CAN_SORT},
                 {"sort-desc", CAN_SORT},
                 {"cumulative-threshold-percent", CAN_CUT_AT_SHARE}};
    const char *refused =
        type == &report_summary && arguments_value(arguments, "column", NULL) ? "column" : NULL;
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (!(type->abilities & needs[i].ability) &&
            arguments_value(arguments, needs[i].option, NULL))
            refused = needs[i].option;
    if (!refused)
        return true;
    error_usage(error, "%s does not take -%s",
                type == &report_source_object ? "-source-object" : type->name, refused);
    return error_hint(error, "use -report hotspots");
}

static bool read_delimiter(const struct arguments *arguments, const char **delimiter,
                           struct error *error)
{
    static const char *const named[][2] = {
        {"comma", ","}, {"tab", "\t"}, {"semicolon", ";"}, {"colon", ":"}};
    *delimiter = arguments_value(arguments, "csv-delimiter", NULL);
    if (!*delimiter)
        return true;
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (text_equals(*delimiter, named[i][0]))
            *delimiter = named[i][1];

    AUTO_FREE char *printable = text_printable(*delimiter);
    bool is_text = text_equals(printable, *delimiter) || text_equals(*delimiter, "\t");
    if (**delimiter && is_text && !strchr(*delimiter, '"'))
        return true;
    error_usage(error, "-csv-delimiter cannot be '%s'", *delimiter);
    return error_hint(error,
                      "use comma, tab, semicolon, colon, or printable text without double quotes");
}

struct request {
    const struct report_type *type;
    const struct format *format;
    struct query query;
    size_t sorted_limit; /* applies after sorting, in place of the query's; 0 for none */
    const char *delimiter;
    struct word_list source_dirs;
    struct comparison_request comparing;
};

static void request_deinit(struct request *request)
{
    query_deinit(&request->query);
    word_list_deinit(&request->source_dirs);
    comparison_request_deinit(&request->comparing);
}

static bool read_request(const struct arguments *arguments, struct request *request,
                         struct error *error)
{
    size_t type_index, format_index;
    if (!choices_find(&report_choices, arguments->subject, &type_index, error) ||
        !choices_find(&format_choices, arguments_value(arguments, "format", format_text.name),
                      &format_index, error))
        return false;
    struct query *query = &request->query;
    if (!source_object_read(arguments, &query->source_object, error))
        return false;
    const struct report_type *type = request->type =
        query->source_object ? &report_source_object : report_type_at(type_index);
    request->format = format_at(format_index);

    if (!comparison_request_read(&request->comparing, arguments, type, error))
        return false;
    bool has_other_columns =
        arguments_value(arguments, "column", NULL) || request->comparing.is_wanted;
    if (!check_abilities(arguments, type, error) ||
        !report_query_read(arguments, query->source_object ? "-source-object" : type->name,
                           type->group_keys, query, error) ||
        !line_notes_prepare(request->format, type, has_other_columns, query, error) ||
        !read_limits(arguments, query, error) ||
        !read_delimiter(arguments, &request->delimiter, error) ||
        !source_dirs_read(arguments, &request->source_dirs, error))
        return false;
    query->source_dirs = request->source_dirs.items;
    query->is_only_for_text =
        request->format == &format_text && !has_other_columns && !report_is_sorted(arguments);
    query->finds_sources =
        request->format->audience == IN_DATA || arguments_value(arguments, "column", NULL);
    if (type->abilities & IS_RANKING && report_is_sorted(arguments)) {
        request->sorted_limit = query->limit;
        query->limit = 0;
    }
    if (request->format->audience != IN_CSV && request->delimiter)
        message_warning("-csv-delimiter has no effect without -format csv");
    return true;
}

static bool arrange_and_print(const struct arguments *arguments, const struct request *request,
                              struct report *report, struct error *error)
{
    struct table *table = report->tables.items[0];
    if (report_columns_are_wanted(arguments)) {
        report_columns_print(table);
        return true;
    }
    if (!report_columns_apply(arguments, table, error))
        return false;
    if (request->sorted_limit)
        table_keep_first_rows(table, request->sorted_limit);
    return print_report(report, request->format, request->delimiter,
                        arguments_value(arguments, "report-output", NULL), error);
}

static bool compare(const struct arguments *arguments, struct request *request, int *exit_status,
                    struct error *error)
{
    struct comparison_request *comparing = &request->comparing;
    if (!comparison_request_open(comparing, arguments, error))
        return false;
    CLEANUP(report_destroyp)
    struct report *report =
        difference_create(request->type, &comparing->comparison, &request->query, error);
    return report && arrange_and_print(arguments, request, report, error) &&
           comparison_request_judge(comparing, &request->query, exit_status, error);
}

static bool run(const struct arguments *arguments, int *exit_status, struct error *error)
{
    alloc_favour_speed();
    if (text_equals(arguments_value(arguments, "format", ""), format_html.name))
        return viewer_input_write_page(arguments, error);
    CLEANUP(request_deinit) struct request request = {0};
    if (!read_request(arguments, &request, error))
        return false;
    if (request.comparing.is_wanted)
        return compare(arguments, &request, exit_status, error);
    CLEANUP(result_closep) struct result *result = report_input_open(arguments, error);
    if (!result)
        return false;
    CLEANUP(report_destroyp)
    struct report *report = report_create(request.type, result, &request.query, error);
    return report && arrange_and_print(arguments, &request, report, error);
}

const struct action action_report = {
    .option = {"report", "R", "NAME", .help = "Print a report of a result.",
               .choices = &report_choices},
    .option_tables = {report_input_options, report_query_options, options},
    .examples =
        (const char *const[]){
            "prof -report hotspots -limit 20",
            "prof -report hotspots -group-by thread,function -r r000hs",
            "prof -report top-down -filter thread=main -time-filter 2:",
            "prof -report hotspots -source-object function=Main.run -group-by address",
            "prof -report hotspots -format xml -report-output hotspots.xml",
            "prof -report hotspots -r new -r old -fail-if 'function=parse total>+10%'",
            NULL,
        },
    .run = run,
};
