#include "cli/report_input.h"

#include <unistd.h>

#include "cli/message.h"
#include "cli/result_location.h"
#include "cli/search_dirs.h"
#include "report/roster.h"
#include "result/directory.h"
#include "result/gaps.h"
#include "result/merge.h"

const struct cli_option report_input_options[] = {
    {"result-dir", "r", "DIR",
     .help = "The result or archive to read. A pattern such as r@@@hs stands for its newest match. "
             "Default: the newest result in the working directory.",
     .is_repeatable = true},
    USER_DATA_DIR_OPTION,
    SEARCH_DIR_OPTION,
    {"report-output", NULL, "FILE",
     .help = "Write to this file, whole or not at all. Default: stdout."},
    {0},
};

struct result *report_input_open_dir(const char *dir, struct error *error)
{
    struct result *result = result_open(dir, error);
    if (!result)
        return NULL;
    CLEANUP(roster_deinit) struct roster roster = roster_of(result);
    AUTO_FREE char *losses = roster_describe_losses(&roster);
    struct result_gaps gaps = result_gaps_of(result);
    if (losses)
        message_warning("in %s, %s", dir, losses);
    else if (gaps.unclosed_parts)
        message_warning(
            "%s was not closed, so its end is missing: its collection is still running, "
            "was killed or ran out of disk space, or this copy is cut short",
            dir);
    /* The roster names them, if it knows how many ranks there were. */
    if (gaps.missing_parts > roster.size - roster.members.count)
        message_warning("in %s, the data of %zu rank%s is missing", dir, gaps.missing_parts,
                        gaps.missing_parts > 1 ? "s" : "");
    return result;
}

/* The name that a rotating collection was given stands for its newest result. */
static char *find_named(const char *pattern, struct error *error)
{
    char *dir = result_directory_find(pattern, error);
    if (dir && access(dir, F_OK) == 0)
        return dir;
    struct error ignored;
    AUTO_FREE char *series = result_pattern_numbered(pattern);
    char *newest = result_directory_find(series, &ignored);
    if (!newest)
        return dir;
    free(dir);
    return newest;
}

struct result *report_input_open_at(const struct arguments *arguments, size_t index,
                                    struct error *error)
{
    const char *name = arguments_value_at(arguments, "result-dir", index);
    AUTO_FREE char *pattern = name ? result_location_of(arguments, name) : NULL;
    AUTO_FREE char *dir = pattern
                              ? find_named(pattern, error)
                              : result_directory_newest(result_location_parent(arguments), error);
    CLEANUP(result_closep) struct result *result = dir ? report_input_open_dir(dir, error) : NULL;
    return result && search_dirs_apply(arguments, result, error) ? TAKE(result) : NULL;
}

struct result *report_input_open(const struct arguments *arguments, struct error *error)
{
    if (arguments_value_at(arguments, "result-dir", 1) &&
        !arguments_switch(arguments, "merge", false)) {
        error_usage(error, "only -report shows the difference of two results");
        error_hint(error, "give -r once; -export and -view also take several with -merge");
        return NULL;
    }
    CLEANUP(result_closep) struct result *sum = report_input_open_at(arguments, 0, error);
    for (size_t i = 1; sum && arguments_value_at(arguments, "result-dir", i); i++) {
        struct result *other = report_input_open_at(arguments, i, error);
        if (!other)
            return NULL;
        result_merge(sum, other);
    }
    return TAKE(sum);
}
