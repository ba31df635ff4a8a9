#include "cli/collect_options.h"

#include <unistd.h>

#include "cli/analyses.h"
#include "cli/collect_schedule.h"
#include "cli/collect_target.h"
#include "cli/knobs.h"
#include "cli/message.h"
#include "cli/result_location.h"
#include "cli/search_dirs.h"
#include "cli/source_dirs.h"
#include "cli/value.h"
#include "collector/launcher_rank.h"
#include "common/cleanup.h"
#include "common/text.h"

enum {
    RUNTIME_AUTO = RUNTIME_MANAGED + 1
};

static const struct choices runtime_modes = {
    .noun = "-mrte-mode value",
    .items =
        (const struct choice[]){
            [RUNTIME_MIXED] = {"mixed", "Java, native and kernel frames."},
            [RUNTIME_NATIVE] = {"native", "Each run of Java frames is one frame."},
            [RUNTIME_MANAGED] = {"managed", "Java frames only."},
            [RUNTIME_AUTO] = {"auto", "The same as mixed (default)."},
            {0},
        },
};

enum finalization {
    FINALIZE_FULL,
    FINALIZE_FAST,
    FINALIZE_DEFERRED,
    FINALIZE_NONE,
};

static const struct choices finalization_modes = {
    .noun = "-finalization-mode value",
    .items =
        (const struct choice[]){
            [FINALIZE_FULL] = {"full", "Print the summary (default)."},
            [FINALIZE_FAST] = {"fast", "The same as full."},
            [FINALIZE_DEFERRED] = {"deferred", "Leave out the summary, as VTune does."},
            [FINALIZE_NONE] = {"none", "The same as deferred."},
            {0},
        },
};

const struct cli_option collect_option_table[] = {
    {"result-dir", "r", "DIR",
     .help = "Where the result goes. Default " RESULT_DEFAULT_PATTERN ": @@@ is the next free "
             "number and {at} the analysis type; {pid}, {host} and {time} expand too. A result "
             "that exists is never overwritten."},
    USER_DATA_DIR_OPTION,
    SEARCH_DIR_OPTION,
    {"label", NULL, "KEY=VALUE", .help = "Store this with the result; the summary shows it.",
     .is_repeatable = true},
    {"target-system", NULL, "ssh:HOST",
     .help = "Collect on ssh:[USER@]HOST[:PORT], and bring the result here. Other paths than the "
             "result's are that machine's."},
    SOURCE_SEARCH_DIR_OPTION,
    {"cpu-mask", NULL, "CPUS", .help = "Take samples on these CPUs only, such as 0,2-5."},
    {"mrte-mode", NULL, "MODE", .help = "Which frames of a JVM are recorded.",
     .choices = &runtime_modes},
    {"knob", "k", "NAME=VALUE", .help = "Set one of the analysis's knobs.", .is_repeatable = true},
    {"summary",
     .help = "Print the summary on stdout at the end. On by default, unless -quiet is given.",
     .is_default_on = true},
    {"finalization-mode", NULL, "MODE",
     .help = "Names are resolved while collecting and no mode thins the samples, so the result is "
             "the same in each.",
     .choices = &finalization_modes},
    {0},
};

static bool parse_cpu_mask(const char *text, struct collection_options *options,
                           struct error *error)
{
    options->has_cpu_mask = text;
    return !text || value_parse_cpus("-cpu-mask", text, sysconf(_SC_NPROCESSORS_CONF),
                                     &options->cpu_mask, error);
}

bool collect_wants_summary(const struct arguments *arguments, bool *wants_summary,
                           struct error *error)
{
    size_t finalization;
    if (!choices_find(&finalization_modes, arguments_value(arguments, "finalization-mode", "full"),
                      &finalization, error))
        return false;
    *wants_summary = arguments_switch(arguments, "summary",
                                      !message_is_quiet() && finalization < FINALIZE_DEFERRED);
    return true;
}

static bool parse_modes(const struct arguments *arguments, struct collect_request *request,
                        struct error *error)
{
    size_t runtime;
    if (!choices_find(&runtime_modes, arguments_value(arguments, "mrte-mode", "auto"), &runtime,
                      error))
        return false;
    request->options.runtime_mode = runtime == RUNTIME_AUTO ? RUNTIME_MIXED : runtime;
    return collect_wants_summary(arguments, &request->wants_summary, error);
}

static bool parse_labels(const struct arguments *arguments, struct collect_request *request,
                         struct error *error)
{
    const char *label;
    while ((label = arguments_value_at(arguments, "label", request->labels.count))) {
        size_t key_length = strcspn(label, "=");
        if (!key_length || !label[key_length])
            return error_usage(error, "-label takes KEY=VALUE, not '%s'", label);
        array_for_each(earlier, &request->labels)
            if (strncmp(*earlier, label, key_length + 1) == 0)
                return error_usage(error, "the label %.*s is given twice", (int)key_length, label);
        array_push(&request->labels, string_copy(label));
    }
    array_push(&request->labels, NULL);
    request->options.labels = request->labels.items;
    return true;
}

static bool find_job(struct collect_request *request, struct error *error)
{
    if (!launcher_rank_find(&request->job))
        return true;
    request->options.job = &request->job;
    if (!request->options.rotate_ns)
        return true;
    error_usage(error, "the ranks of a job share one result, so they cannot -rotate");
    return error_hint(error, "-ring-buffer keeps the last seconds of each");
}

bool collect_request_init(struct collect_request *request, const struct arguments *arguments,
                          const struct choices *types, struct error *error)
{
    *request = (struct collect_request){
        .options.prof_version = PROF_VERSION,
        .result_pattern = result_location_pattern(arguments, RESULT_DEFAULT_PATTERN),
    };
    struct collection_options *options = &request->options;
    options->result_name.pattern = request->result_pattern;
    if (arguments_value_at(arguments, "result-dir", 1))
        return error_usage(error, "-collect writes one result, but -result-dir was given twice");
    options->debug_folders = request->debug_folders = search_dirs_read(arguments, error);
    return request->debug_folders && analyses_choose(types, arguments->subject, options, error) &&
           parse_cpu_mask(arguments_value(arguments, "cpu-mask", NULL), options, error) &&
           parse_modes(arguments, request, error) && parse_labels(arguments, request, error) &&
           source_dirs_join(arguments, &options->source_dirs, error) &&
           collect_schedule_parse(arguments, options, error) && find_job(request, error) &&
           knobs_apply(arguments, options, error) &&
           collect_target_parse(arguments, options, error) && analyses_prepare(options, error);
}

void collect_request_deinit(struct collect_request *request)
{
    array_for_each(label, &request->labels)
        free(*label);
    array_deinit(&request->labels);
    debug_folders_destroyp(&request->debug_folders);
    free(request->result_pattern);
    free(request->options.analysis);
    free(request->options.source_dirs);
    perf_events_deinit(&request->options.events);
}
