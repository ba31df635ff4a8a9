#include "cli/viewer_input.h"

#include "cli/report_input.h"
#include "cli/source_dirs.h"
#include "common/text.h"
#include "report/output_file.h"

static bool open_results(struct viewer_input *input, const struct arguments *arguments,
                         struct error *error)
{
    if (!arguments_value_at(arguments, "result-dir", 1) ||
        arguments_switch(arguments, "merge", false))
        return (input->result = report_input_open(arguments, error));
    if (arguments_value_at(arguments, "result-dir", 2)) {
        error_usage(error, "the viewer shows one result, or the difference of two");
        return error_hint(error, "give -r at most twice, or add -merge for their sum");
    }
    return (input->result = report_input_open_at(arguments, 0, error)) &&
           (input->baseline = report_input_open_at(arguments, 1, error));
}

bool viewer_input_init(struct viewer_input *input, const struct arguments *arguments,
                       struct error *error)
{
    *input = (struct viewer_input){0};
    if (!report_query_read(arguments, "the viewer", 0, &input->query, error) ||
        !source_dirs_read(arguments, &input->source_dirs, error))
        return false;
    input->query.source_dirs = input->source_dirs.items;
    if (!open_results(input, arguments, error))
        return false;
    input->viewer = viewer_create(input->result, input->baseline, &input->query, error);
    return input->viewer;
}

void viewer_input_deinit(struct viewer_input *input)
{
    viewer_destroyp(&input->viewer);
    result_closep(&input->baseline);
    result_closep(&input->result);
    word_list_deinit(&input->source_dirs);
    query_deinit(&input->query);
}

/* What shapes one table means nothing to a page that has them all. */
static bool refuse_table_options(const struct arguments *arguments, struct error *error)
{
    static const char *const names[] = {
        "csv-delimiter", "group-by",      "column",    "sort-asc", "sort-desc",
        "limit",         "source-object", "normalize", "fail-if",  "cumulative-threshold-percent",
    };
    array_for_each(given, &arguments->options) {
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            if (text_equals(given->option->name, names[i])) {
                error_usage(error, "-format html does not take -%s", names[i]);
                return error_hint(error, "leave it out: the page has every view");
            }
        }
    }
    if (text_equals(arguments->subject, "summary"))
        return true;
    error_usage(error, "-format html holds every report, not only %s", arguments->subject);
    return error_hint(error, "use -report summary -format html");
}

bool viewer_input_write_page(const struct arguments *arguments, struct error *error)
{
    const char *path = arguments_value(arguments, "report-output", NULL);
    if (!refuse_table_options(arguments, error))
        return false;
    if (!path && isatty(STDOUT_FILENO)) {
        error_usage(error, "-format html is for a browser, not for a terminal");
        return error_hint(error, "add -report-output profile.html, or use prof -view");
    }
    CLEANUP(viewer_input_deinit) struct viewer_input input;
    CLEANUP(sink_deinit) struct sink page = {.fd = SINK_MEMORY};
    struct output_file file;
    if (!viewer_input_init(&input, arguments, error) ||
        !viewer_write_page(input.viewer, &page, error) || !output_file_init(&file, path, error))
        return false;
    sink_write(&file.sink, page.pending.data, page.pending.size);
    bool is_written = output_file_commit(&file, error);
    output_file_deinit(&file);
    return is_written;
}
