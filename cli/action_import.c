#include <sys/stat.h>

#include "cli/action.h"
#include "cli/janitor.h"
#include "cli/message.h"
#include "cli/report_output.h"
#include "cli/result_location.h"
#include "collector/perf_data/perf_data.h"
#include "report/imports/formats.h"
#include "report/imports/input_file.h"
#include "report/metric.h"
#include "result/directory.h"

/* Those with a signature come first. */
static const struct import_format *const formats[] = {&import_perf_data, &import_jfr, &import_pprof,
                                                      &import_collapsed};

static const struct cli_option options[] = {
    {"result-dir", "r", "DIR", .help = "Where the result goes. Default: r@@@im."},
    USER_DATA_DIR_OPTION,
    {"metric", NULL, "NAME",
     .help = "What the numbers of collapsed stacks stand for: cpu-time or wait-time in "
             "microseconds; allocated, live, read or written in bytes; or an event. Default: "
             "samples.",
     .usual_values = "cpu-time wait-time allocated live read written"},
    {"search-dir", NULL, "DIR",
     .help = "For perf.data, a folder with copies of the recorded programs, libraries, "
             "perf-PID.map files or kallsyms.",
     .is_repeatable = true},
    {.name = "summary", .help = "Print the summary at the end.", .is_default_on = true},
    {0},
};

static const struct import_format *recognise(const struct arguments *arguments, struct cursor bytes,
                                             struct error *error)
{
    const struct import_format *format = NULL;
    for (size_t i = 0; i < COUNT_OF(formats) && !format; i++)
        format = formats[i]->recognises(bytes) ? formats[i] : NULL;
    if (!format)
        import_refuse_foreign(bytes, error);
    else if (format != &import_collapsed && arguments_value(arguments, "metric", NULL))
        error_usage(error, "-metric is for collapsed stacks, and this is %s", format->name);
    else if (format != &import_perf_data && arguments_value(arguments, "search-dir", NULL))
        error_usage(error, "-search-dir is for perf.data, and this is %s", format->name);
    else
        return format;
    return NULL;
}

/* Returns the result's path. */
static char *import_file(const struct arguments *arguments, const char *const *search_dirs,
                         struct error *error)
{
    CLEANUP(input_file_deinit) struct input_file file;
    const struct import_format *format = input_file_init(&file, arguments->subject, error)
                                             ? recognise(arguments, file.bytes, error)
                                             : NULL;
    AUTO_FREE char *pattern = result_location_pattern(arguments, RESULT_DEFAULT_PATTERN);
    struct result_name name = {.pattern = pattern, .analysis = "im", .pid = getpid()};
    AUTO_FREE char *dir = format ? result_directory_create(&name, error) : NULL;
    if (!dir)
        return NULL;

    struct janitor janitor = janitor_start(dir);
    CLEANUP(import_deinit)
    struct import import = {.request = {dir, file.modified_unix_ns,
                                        arguments_value(arguments, "metric", NULL), search_dirs,
                                        file.stored_size}};
    bool is_imported = import_run(&import, format, file.bytes, error);
    janitor_dismiss(&janitor);
    if (!is_imported) {
        result_directory_remove(dir);
        return NULL;
    }
    array_for_each(warning, &import.warnings)
        message_warning("%s", *warning);
    message_notice("imported %s (%s) into %s", arguments->subject, format->name, dir);
    return TAKE(dir);
}

static bool run(const struct arguments *arguments, UNUSED int *exit_status, struct error *error)
{
    const char *metric = arguments_value(arguments, "metric", METRIC_SAMPLES);
    if (!metric[0] || strcmp(metric, METRIC_WALL_TIME) == 0) {
        error_usage(error, "-metric '%s' cannot be stored", metric);
        return error_hint(error, "name cpu-time, wait-time, or what the numbers count");
    }
    AUTO_FREE const char **dirs = alloc_zeroed(arguments->options.count + 1, sizeof(*dirs));
    for (size_t i = 0; (dirs[i] = arguments_value_at(arguments, "search-dir", i)); i++) {
        struct stat status;
        if (stat(dirs[i], &status) < 0 || !S_ISDIR(status.st_mode))
            return error_usage(error, "-search-dir takes a folder, and '%s' is none", dirs[i]);
    }
    AUTO_FREE char *dir = import_file(arguments, dirs, error);
    if (!dir)
        return error_prefix(error, "cannot import %s", arguments->subject);
    return message_is_quiet() || !arguments_switch(arguments, "summary", true) ||
           print_summary(dir, error);
}

const struct action action_import = {
    .option = {"import", NULL, "FILE",
               .help = "Make a result from perf.data, a JFR recording, collapsed stacks or a pprof "
                       "profile, gzipped or not."},
    .option_tables = {options},
    .examples =
        (const char *const[]){
            "prof -import perf.data",
            "prof -import recording.jfr -r before",
            "prof -import stacks.txt -metric cpu-time",
            NULL,
        },
    .run = run,
};
