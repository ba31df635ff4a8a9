#include "cli/report_output.h"

#include "cli/message.h"
#include "cli/report_input.h"
#include "cli/terminal.h"
#include "report/output_file.h"

bool print_report(const struct report *report, const struct format *format,
                  const char *csv_delimiter, const char *path, struct error *error)
{
    /* CSV has no place for it. */
    if (report->note && format->audience == IN_CSV)
        message_warning("%s", report->note);

    struct output_file file;
    if (!output_file_init(&file, path, error))
        return false;
    struct format_options options = {
        .csv_delimiter = csv_delimiter,
        .width = terminal_width(file.sink.fd),
        .has_colour = terminal_wants_colour(file.sink.fd),
    };
    format->print(report, &options, &file.sink);
    bool is_written = output_file_commit(&file, error);
    output_file_deinit(&file);
    return is_written;
}

bool print_summary(const char *result_dir, struct error *error)
{
    CLEANUP(result_closep) struct result *result = report_input_open_dir(result_dir, error);
    if (!result)
        return false;
    CLEANUP(report_destroyp)
    struct report *report = report_create(&report_summary, result, &DEFAULT_QUERY, error);
    return report && print_report(report, &format_text, NULL, NULL, error);
}
