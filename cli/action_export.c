#include "cli/action.h"
#include "cli/message.h"
#include "cli/report_input.h"
#include "cli/report_query.h"
#include "report/exports/export.h"
#include "report/output_file.h"
#include "report/profile.h"
#include "report/selection.h"

static struct choice export_choice_at(size_t index)
{
    const struct export_format *format = export_format_at(index);
    return format ? (struct choice){format->name, format->help} : (struct choice){0};
}

static const struct choices export_choices = {
    .noun = "export format",
    .at = export_choice_at,
};

static struct choice origin_key_at(size_t index)
{
    for (size_t key = 0; key < KEY_COUNT; key++)
        if (ORIGIN_KEYS & KEY_BIT(key) && index-- == 0)
            return choices_at(&group_key_choices, key);
    return (struct choice){0};
}

static const struct choices origin_key_choices = {.noun = "grouping", .at = origin_key_at};

static const struct cli_option options[] = {
    {"group-by", NULL, "KEY,...",
     .help = "For collapsed and callgrind: start each stack with these names.",
     .choices = &origin_key_choices, .is_repeatable = true},
    {0},
};

static void note_samples(void *has_samples, UNUSED const struct sample_row *samples,
                         UNUSED size_t count)
{
    *(bool *)has_samples = true;
}

/* Of any metric, since some formats hold several. */
static void warn_if_no_sample_passes(const struct result *result, struct query query)
{
    query.takes_all_metrics = true;
    CLEANUP(selection_deinit) struct selection selection = {0};
    struct error ignored = {0};
    bool has_samples = false;
    if (selection_init(&selection, result, &query, &ignored) &&
        selection_scan(&selection, note_samples, &has_samples, &ignored) && !has_samples)
        message_warning("no sample passes the filters, so the export is empty");
}

static bool run(const struct arguments *arguments, UNUSED int *exit_status, struct error *error)
{
    size_t index;
    if (!choices_find(&export_choices, arguments->subject, &index, error))
        return false;
    const struct export_format *format = export_format_at(index);
    CLEANUP(query_deinit) struct query query = DEFAULT_QUERY;
    if (!report_query_read(arguments, format->name, format->group_keys, &query, error))
        return false;
    const char *path = arguments_value(arguments, "report-output", NULL);
    if (format->is_binary && !path && isatty(STDOUT_FILENO)) {
        error_usage(error, "%s is binary, and is not written to a terminal", format->name);
        return error_hint(error, "name a file with -report-output profile.%s", format->name);
    }

    CLEANUP(result_closep) struct result *result = report_input_open(arguments, error);
    if (!result)
        return false;
    if (!stacks_were_collected(result))
        message_warning("stacks were not collected, so the export has no callers but those that a "
                        "function was inlined into");

    struct output_file file;
    if (!output_file_init(&file, path, error))
        return false;
    bool is_written =
        format->write(result, &query, &file.sink, error) && output_file_commit(&file, error);
    output_file_deinit(&file);
    if (is_written && query_is_filtered(&query))
        warn_if_no_sample_passes(result, query);
    return is_written;
}

const struct action action_export = {
    .option = {"export", NULL, "FORMAT", .help = "Write the whole profile for another tool.",
               .choices = &export_choices},
    .option_tables = {report_input_options, report_query_options, options},
    .examples =
        (const char *const[]){
            "prof -export collapsed | flamegraph.pl > flames.svg",
            "prof -export collapsed -group-by thread -report-output stacks.txt",
            "prof -export jfr -report-output profile.jfr",
            "prof -export pprof -filter 'thread=worker*' -report-output workers.pb.gz",
            NULL,
        },
    .run = run,
};
