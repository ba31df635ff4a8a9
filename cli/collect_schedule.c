#include "cli/collect_schedule.h"

#include <math.h>

#include "cli/value.h"
#include "common/text.h"

#define SHORTEST_RESULT_S 0.1
#define MAX_MEGABYTES 1e9

const struct cli_option collect_schedule_options[] = {
    {"duration", "d", "SECONDS",
     .help = "Stop after this long, pauses included. Default unlimited: until the target ends, or "
             "Ctrl-C.",
     .usual_values = "unlimited"},
    {"start-paused", .help = "Record nothing until -command resume, or the target, asks for it."},
    {"resume-after", NULL, "SECONDS", .help = "Start paused, and resume after this long."},
    {"data-limit", NULL, "MB",
     .help = "Stop collecting when the result is this large; with -rotate, begin the next one. "
             "Default 1000; 0 is no limit."},
    {"ring-buffer", NULL, "SECONDS", .help = "Keep only the last so many seconds."},
    {"rotate", NULL, "SECONDS",
     .help = "Save a whole result every so many seconds. They are numbered: a name without @@@ "
             "gets -@@@ added."},
    {"keep", NULL, "N", .help = "With -rotate, delete all but the last N whole results."},
    {0},
};

static bool parse_times(const struct arguments *arguments, struct collection_options *options,
                        struct error *error)
{
    const char *duration = arguments_value(arguments, "duration", "unlimited");
    if (!text_equals(duration, "unlimited") &&
        !value_parse_seconds("-duration", duration, 0.001, &options->duration_ns, error))
        return error_hint(error, "give it in seconds, or as `unlimited`");

    const struct {
        const char *option;
        double least;
        uint64_t *ns;
    } times[] = {
        {"-resume-after", 0, &options->resume_after_ns},
        {"-ring-buffer", SHORTEST_RESULT_S, &options->ring_buffer_ns},
        {"-rotate", SHORTEST_RESULT_S, &options->rotate_ns},
    };
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        const char *text = arguments_value(arguments, times[i].option + 1, NULL);
        if (text && !value_parse_seconds(times[i].option, text, times[i].least, times[i].ns, error))
            return error_hint(error, "give it in seconds");
    }
    return true;
}

static bool parse_sizes(const struct arguments *arguments, struct collection_options *options,
                        struct error *error)
{
    double megabytes;
    if (!value_parse_decimal("-data-limit", arguments_value(arguments, "data-limit", "1000"), 0,
                             MAX_MEGABYTES, &megabytes, error))
        return error_hint(error, "give it in megabytes, or 0 for no limit");
    /* Rounded up, so that a tiny limit does not become none. */
    options->data_limit_bytes = (uint64_t)ceil(megabytes * BYTES_PER_MB);

    const char *keep = arguments_value(arguments, "keep", NULL);
    return !keep || value_parse_integer("-keep", keep, 1, INT32_MAX, &options->keep_count, error);
}

static bool check_combination(const struct collection_options *options, struct error *error)
{
    if (options->ring_buffer_ns && options->rotate_ns) {
        error_usage(error, "-ring-buffer does not go with -rotate");
        return error_hint(error, "use -ring-buffer for one result of the last seconds, or -rotate "
                                 "with -keep N for the last N results");
    }
    if (options->keep_count && !options->rotate_ns) {
        error_usage(error, "-keep counts the results of -rotate, which is not given");
        return error_hint(error, "add -rotate SECONDS");
    }
    if (options->duration_ns && options->resume_after_ns >= options->duration_ns) {
        error_usage(error, "the -duration would be over before -resume-after resumes");
        return error_hint(error, "-duration counts from the start, so add the pause to it");
    }
    return true;
}

bool collect_schedule_parse(const struct arguments *arguments, struct collection_options *options,
                            struct error *error)
{
    options->start_paused = arguments_switch(arguments, "start-paused", false);
    return parse_times(arguments, options, error) && parse_sizes(arguments, options, error) &&
           check_combination(options, error);
}
