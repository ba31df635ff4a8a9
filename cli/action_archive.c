#include "cli/action.h"
#include "cli/archive_output.h"
#include "cli/message.h"
#include "cli/report_input.h"
#include "cli/result_location.h"
#include "cli/search_dirs.h"
#include "cli/source_dirs.h"
#include "report/hot_sources.h"
#include "report/source_finder.h"

static const struct cli_option options[] = {
    {"result-dir", "r", "DIR",
     .help = "The result to pack. Default: the newest result in the working directory."},
    USER_DATA_DIR_OPTION,
    {"report-output", NULL, "FILE",
     .help = "Write to this file, whole or not at all. Default: the result's name with .zip, in "
             "the working directory."},
    SOURCE_SEARCH_DIR_OPTION,
    SEARCH_DIR_OPTION,
    {0},
};

DEFINE_CLEANUP(struct source_finder, source_finder_destroy)

static char *output_path(const struct arguments *arguments, const struct result *result,
                         struct error *error)
{
    const char *given = arguments_value(arguments, "report-output", NULL);
    if (given)
        return string_copy(given);
    AUTO_FREE char *name = result_short_name(result);
    AUTO_FREE char *path = string_format("%s.zip", name);
    if (access(path, F_OK) != 0)
        return TAKE(path);
    error_usage(error, "%s exists", path);
    error_hint(error, "give -report-output FILE, which replaces a file of that name");
    return NULL;
}

static size_t pack_sources(struct result_archive *archive, const struct result *result,
                           const struct hot_sources *hot, const char *const *source_dirs)
{
    CLEANUP(source_finder_destroyp)
    struct source_finder *finder = source_finder_create(result, source_dirs);
    source_finder_confine(finder);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    size_t count = 0;
    array_for_each(source, &hot->list) {
        const char *name = result_string(result, source->file);
        count += result_packed_source(result, name, &text) ||
                 (source_finder_read(finder, source->file, source->is_java, &text) &&
                  result_archive_add_source(archive, name, &text));
    }
    return count;
}

static bool run(const struct arguments *arguments, UNUSED int *exit_status, struct error *error)
{
    if (arguments_value_at(arguments, "result-dir", 1))
        return error_usage(error, "-archive takes one result, but -result-dir was given twice");
    CLEANUP(word_list_deinit) struct word_list source_dirs = {0};
    if (!source_dirs_read(arguments, &source_dirs, error))
        return false;
    CLEANUP(result_closep) struct result *result = report_input_open(arguments, error);
    AUTO_FREE char *path = result ? output_path(arguments, result, error) : NULL;
    CLEANUP(hot_sources_deinit) struct hot_sources hot = {0};
    if (!path || !hot_sources_init(&hot, result, error))
        return false;
    CLEANUP(result_archive_destroyp)
    struct result_archive *archive = result_archive_create(result, error);
    if (!archive)
        return false;
    size_t packed = pack_sources(archive, result, &hot, source_dirs.items);
    if (!write_archive(archive, path, error))
        return false;
    message_notice("packed %s and %zu of its %zu hot source files into %s%s", result->path, packed,
                   hot.list.count, path,
                   packed < hot.list.count ? "; -source-search-dir says where the others are" : "");
    return true;
}

const struct action action_archive = {
    .option = {"archive",
               .help = "Pack a result and its hot sources into one file, which -r opens."},
    .option_tables = {options},
    .examples =
        (const char *const[]){
            "prof -archive -r r000hs -source-search-dir src",
            "prof -report hotspots -r r000hs.zip",
            NULL,
        },
    .run = run,
};
