#include "cli/action.h"
#include "cli/archive_output.h"
#include "cli/message.h"
#include "cli/report_input.h"
#include "cli/result_location.h"
#include "cli/search_dirs.h"
#include "cli/source_dirs.h"
#include "common/text.h"

static const struct cli_option options[] = {
    {"result-dir", "r", "DIR",
     .help = "The result or archive to improve. Default: the newest result in the working "
             "directory."},
    USER_DATA_DIR_OPTION,
    SEARCH_DIR_OPTION,
    {"source-search-dir", NULL, "DIR",
     .help = "Have later reports look for source files in this folder, project or source jar too.",
     .is_repeatable = true},
    {0},
};

/* Without -search-dir, which the opening would apply by itself. */
static struct result *open_as_stored(const struct arguments *arguments, struct error *error)
{
    CLEANUP(arguments_deinit) struct arguments rest = {.operands = arguments->operands};
    array_for_each(given, &arguments->options)
        if (!text_equals(given->option->name, "search-dir"))
            array_push(&rest.options, *given);
    return report_input_open(&rest, error);
}

static bool save(const struct result *result, struct error *error)
{
    if (!result_is_archive(result))
        return result_save_names(result, error);
    CLEANUP(result_archive_destroyp)
    struct result_archive *archive = result_archive_create(result, error);
    if (archive && !result_archive_can_replace(archive, result))
        return error_set(error, "%s holds other files too, which rewriting it would lose",
                         result->path);
    return archive && write_archive(archive, result->path, error);
}

static bool run(const struct arguments *arguments, UNUSED int *exit_status, struct error *error)
{
    if (arguments_value_at(arguments, "result-dir", 1))
        return error_usage(error, "-finalize takes one result, but -result-dir was given twice");
    AUTO_FREE char *source_dirs = NULL;
    if (!source_dirs_join(arguments, &source_dirs, error))
        return false;
    CLEANUP(debug_folders_destroyp)
    struct debug_folders *folders = search_dirs_read(arguments, error);
    CLEANUP(result_closep)
    struct result *result = folders ? open_as_stored(arguments, error) : NULL;
    CLEANUP(finalize_outcome_deinit) struct finalize_outcome outcome = {0};
    if (!result || !result_finalize(result, folders, &outcome, error))
        return false;
    if (source_dirs)
        result_set_later_source_dirs(result, source_dirs);
    if ((outcome.improved || source_dirs) && !save(result, error))
        return error_hint(
            error,
            "the result is unchanged; finalize a writable directory with a copy of it, or give "
            "-search-dir to -report, which stores nothing");
    describe_finalizing(result, folders, &outcome);
    if (outcome.improved)
        message_notice("saved the better names in %s", result->path);
    else if (source_dirs)
        message_notice("found no better names, and noted in %s where its sources are",
                       result->path);
    else
        message_notice("found no better names, so %s is unchanged", result->path);
    return true;
}

const struct action action_finalize = {
    .option = {"finalize", .help = "Name a result's native code again, from debug files that have "
                                   "been found since."},
    .option_tables = {options},
    .examples =
        (const char *const[]){
            "prof -finalize -r r000hs -search-dir build/symbols",
            NULL,
        },
    .run = run,
};
