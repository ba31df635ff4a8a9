#include <sys/stat.h>

#include "cli/action.h"
#include "cli/message.h"
#include "cli/report_input.h"
#include "cli/report_output.h"
#include "cli/suggest.h"
#include "cli/value.h"
#include "common/text.h"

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
    .planned = (const char *const[]){"callstacks", "gprof-cc", "timeline", "hw-events", NULL},
};

static const struct choices format_choices = {
    .noun = "format",
    .at = format_choice_at,
    .planned = (const char *const[]){"vtune-csv", "html", "checkstyle", "gcc", NULL},
};

static const struct cli_option options[] = {
    {"format", NULL, "FORMAT", .help = "Default: text.", .choices = &format_choices},
    {"group-by", NULL, "KEY,...",
     .help = "What a row of hotspots stands for. Default: function. In top-down, thread, "
             "thread-kind, process and task make the first levels.",
     .choices = &group_key_choices, .is_repeatable = true},
    {"csv-delimiter", NULL, "TEXT",
     .help = "For -format csv: comma (the default), tab, semicolon, colon, or any text."},
    {"limit", NULL, "N", .help = "Print the N heaviest rows only; in the summary, N in each list."},
    {"source-search-dir", NULL, "DIR",
     .help = "Look here too for the source files whose paths XML and JSON give.",
     .is_repeatable = true},
    {0},
};

static bool read_limit(const struct arguments *arguments, size_t *limit, struct error *error)
{
    const char *text = arguments_value(arguments, "limit", NULL);
    uint64_t value = 0;
    if (text && !value_parse_integer("-limit", text, 1, INT32_MAX, &value, error))
        return false;
    *limit = value;
    return true;
}

static bool read_delimiter(const struct arguments *arguments, const char **delimiter,
                           struct error *error)
{
    static const char *const named[][2] = {
        {"comma", ","}, {"tab", "\t"}, {"semicolon", ";"}, {"colon", ":"}};
    *delimiter = arguments_value(arguments, "csv-delimiter", "comma");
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

/* The list is NULL-terminated. */
static bool read_source_dirs(const struct arguments *arguments, struct word_list *dirs,
                             struct error *error)
{
    const char *dir;
    while ((dir = arguments_value_at(arguments, "source-search-dir", dirs->count))) {
        struct stat status;
        if (stat(dir, &status) != 0 || !S_ISDIR(status.st_mode))
            return error_usage(error, "-source-search-dir takes a folder, and '%s' is none", dir);
        array_push(dirs, dir);
    }
    array_push(dirs, NULL);
    return true;
}

static bool run(const struct arguments *arguments, UNUSED int *exit_status, struct error *error)
{
    size_t type_index, format_index;
    if (!choices_find(&report_choices, arguments->subject, &type_index, error) ||
        !choices_find(&format_choices, arguments_value(arguments, "format", format_text.name),
                      &format_index, error))
        return false;
    const struct report_type *type = report_type_at(type_index);
    const struct format *format = format_at(format_index);

    CLEANUP(query_deinit) struct query query = DEFAULT_QUERY;
    const char *delimiter;
    CLEANUP(word_list_deinit) struct word_list source_dirs = {0};
    if (!report_query_read(arguments, type->name, type->group_keys, &query, error) ||
        !read_limit(arguments, &query.limit, error) ||
        !read_delimiter(arguments, &delimiter, error) ||
        !read_source_dirs(arguments, &source_dirs, error))
        return false;
    query.source_dirs = source_dirs.items;
    query.finds_sources = format->audience == IN_DATA;
    if (format->audience != IN_CSV && arguments_value(arguments, "csv-delimiter", NULL))
        message_warning("-csv-delimiter has no effect without -format csv");

    CLEANUP(result_closep) struct result *result = report_input_open(arguments, error);
    if (!result)
        return false;
    CLEANUP(report_destroyp) struct report *report = report_create(type, result, &query, error);
    return report && print_report(report, format, delimiter,
                                  arguments_value(arguments, "report-output", NULL), error);
}

const struct action action_report = {
    .option = {"report", "R", "NAME", .help = "Print a report of a result.",
               .choices = &report_choices},
    .option_tables = {report_input_options, report_query_options, options},
    .examples =
        (const char *const[]){
            "prof -report hotspots -limit 20",
            "prof -report hotspots -group-by thread,function -r r000hs",
            "prof -report hotspots -format xml -report-output hotspots.xml",
            NULL,
        },
    .run = run,
};
