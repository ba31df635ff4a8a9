#include "cli/knobs.h"

#include <math.h>

#include "cli/event_config.h"
#include "cli/help.h"
#include "cli/message.h"
#include "cli/value.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"

#define DEFAULT_PERIOD_NS (10 * NS_PER_MS)
#define DEFAULT_ALLOCATION_INTERVAL (512 << 10)
#define DEFAULT_HW_PERIOD_NS NS_PER_MS

static const struct choices sampling_modes = {
    .noun = "sampling-mode",
    .items =
        (const struct choice[]){
            [SAMPLING_AUTO] = {"auto", "The best that is permitted (default)."},
            [SAMPLING_HW] = {"hw", "perf_event, or fail."},
            [SAMPLING_SW] = {"sw", "Signals or ptrace; never perf_event."},
            {0},
        },
};

static const struct choices agent_policies = {
    .noun = "java-agent setting",
    .items =
        (const struct choice[]){
            [AGENT_AUTO] = {"auto", "Load it where that is safe and silent (default)."},
            [AGENT_ON] = {"on", "Load it, or fail."},
            [AGENT_OFF] = {"off", "Only read the JVM from outside."},
            {0},
        },
};

/* VTune's knobs for features that prof does not have, or settings that it does not need. */
static const char *const ignored_knobs[] = {
    "analyze-openmp",
    "collection-detail",
    "enable-call-counts",
    "enable-characterization-insights",
    "enable-driverless-collection",
    "enable-gpu-usage",
    "enable-trip-counts",
    "enable-user-sync",
    "enable-user-tasks",
    "fast-frames-threshold",
    "slow-frames-threshold",
    "stack-size",
    "stack-type",
};

struct knob {
    struct cli_option option;
    unsigned analyses; /* the ANALYSIS_ bits of those that it is offered for; 0 for all */
    bool (*set)(const char *name, const char *value, struct collection_options *options,
                struct error *error);
};

static bool set_interval(const char *name, const char *value, struct collection_options *options,
                         struct error *error)
{
    double milliseconds;
    if (!value_parse_decimal(name, value, 0.01, 1000, &milliseconds, error))
        return error_hint(error, "the interval is in milliseconds");
    options->period_ns = llround(milliseconds * NS_PER_MS);
    return true;
}

static bool set_mode(UNUSED const char *name, const char *value, struct collection_options *options,
                     struct error *error)
{
    size_t index;
    if (!choices_find(&sampling_modes, value, &index, error))
        return false;
    options->sampling_mode = index;
    return true;
}

static bool set_stacks(const char *name, const char *value, struct collection_options *options,
                       struct error *error)
{
    return value_parse_boolean(name, value, &options->collect_stacks, error);
}

static bool set_per_cpu(const char *name, const char *value, struct collection_options *options,
                        struct error *error)
{
    bool is_valid = value_parse_boolean(name, value, &options->per_cpu, error);
    options->never_per_cpu = !options->per_cpu;
    return is_valid;
}

static bool set_agent(UNUSED const char *name, const char *value,
                      struct collection_options *options, struct error *error)
{
    size_t index;
    if (!choices_find(&agent_policies, value, &index, error))
        return false;
    options->agent_policy = index;
    return true;
}

static bool set_events(UNUSED const char *name, const char *value,
                       struct collection_options *options, struct error *error)
{
    if (options->analyses & (ANALYSIS_EVENTS | ANALYSIS_UARCH))
        return event_config_parse(value, &options->events, error);
    error_usage(error, "-collect %s takes no event-config", options->analysis);
    return error_hint(error, "use -collect-with runsa");
}

static bool set_allocation_interval(const char *name, const char *value,
                                    struct collection_options *options, struct error *error)
{
    if (!(options->analyses & ANALYSIS_MEMORY)) {
        error_usage(error, "-collect %s takes no %s", options->analysis, name);
        return error_hint(error, "use -collect memory-consumption");
    }
    uint64_t bytes;
    if (!value_parse_integer(name, value, 1 << 10, 1 << 30, &bytes, error))
        return error_hint(error, "the interval is in bytes");
    options->allocation_interval = bytes;
    return true;
}

static bool set_bandwidth(const char *name, const char *value, struct collection_options *options,
                          struct error *error)
{
    if (!value_parse_boolean(name, value, &options->collect_memory_bandwidth, error))
        return false;
    if (!options->collect_memory_bandwidth || options->analyses & ANALYSIS_IO)
        return true;
    error_usage(error, "%s goes with -collect io", name);
    return error_hint(error, "add io to the list, as in -collect hotspots,io");
}

static const struct knob knobs[] = {
    {
        .option.name = "sampling-interval",
        .option.argument = "MS",
        .option.help = "Milliseconds of CPU time between samples, 0.01 to 1000. Default 10, or 1 "
                       "with sampling-mode=hw.",
        .set = set_interval,
    },
    {
        .option.name = "sampling-mode",
        .option.argument = "MODE",
        .option.help = "How samples are taken.",
        .option.choices = &sampling_modes,
        .set = set_mode,
    },
    {
        .option.name = "enable-stack-collection",
        .option.argument = "BOOL",
        .option.help = "Record callers, not only the running function. Default true.",
        .set = set_stacks,
    },
    {
        .option.name = "per-cpu",
        .option.argument = "BOOL",
        .option.help = "Sample each CPU and keep the target's samples. Sees threads shorter than "
                       "the interval; needs privileges. Default false, but unless it is given, "
                       "threading may change to it.",
        .set = set_per_cpu,
    },
    {
        .option.name = "java-agent",
        .option.argument = "WHEN",
        .option.help = "Whether prof's JVMTI agent is loaded into a JVM.",
        .option.choices = &agent_policies,
        .set = set_agent,
    },
    {
        .option.name = "event-config",
        .option.argument = "EVENT[:sa=N],...",
        .option.help = "For runsa and uarch-exploration: events to sample, each after N of it.",
        .option.usual_values = "cycles instructions cache-references cache-misses branches "
                               "branch-misses page-faults context-switches cpu-migrations",
        .analyses = ANALYSIS_EVENTS | ANALYSIS_UARCH,
        .set = set_events,
    },
    {
        .option.name = "allocation-interval",
        .option.argument = "BYTES",
        .option.help =
            "For memory-consumption: bytes allocated between samples, on average. Default 524288.",
        .analyses = ANALYSIS_MEMORY,
        .set = set_allocation_interval,
    },
    {
        .option.name = "collect-memory-bandwidth",
        .option.argument = "BOOL",
        .option.help = "For io: record main memory's traffic, from uncore counters. Default false.",
        .analyses = ANALYSIS_IO,
        .set = set_bandwidth,
    },
};

/* The real knobs, and after them the ignored ones, which are not listed. */
static struct choice knob_at(size_t index)
{
    if (index < COUNT_OF(knobs))
        return (struct choice){knobs[index].option.name, knobs[index].option.help};
    index -= COUNT_OF(knobs);
    return (struct choice){index < COUNT_OF(ignored_knobs) ? ignored_knobs[index] : NULL, NULL};
}

static const struct choices knob_names = {
    .noun = "knob",
    .at = knob_at,
};

static bool apply(const char *setting, struct collection_options *options,
                  bool ignored[static COUNT_OF(ignored_knobs)], struct error *error)
{
    const char *equals = strchrnul(setting, '=');
    AUTO_FREE char *name = string_format("%.*s", (int)(equals - setting), setting);
    size_t index;
    if (!choices_find(&knob_names, name, &index, error))
        return false;
    if (index >= COUNT_OF(knobs)) {
        ignored[index - COUNT_OF(knobs)] = true;
        return true;
    }
    if (!*equals)
        return error_usage(error, "the knob %s needs a value: -knob %s=%s", name, name,
                           knobs[index].option.argument);
    return knobs[index].set(name, equals + 1, options, error);
}

static void warn_about_ignored(const bool ignored[static COUNT_OF(ignored_knobs)])
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(ignored_knobs); i++)
        if (ignored[i])
            buffer_printf(&names, "%s%s", names.size ? ", " : "", ignored_knobs[i]);
    if (names.size)
        message_warning("ignoring VTune knobs that mean nothing to prof: %s", buffer_text(&names));
}

bool knobs_apply(const struct arguments *arguments, struct collection_options *options,
                 struct error *error)
{
    options->period_ns = 0;
    options->agent_policy = AGENT_AUTO;
    options->collect_stacks = true;
    options->per_cpu = options->never_per_cpu = false;
    options->allocation_interval =
        options->analyses & ANALYSIS_MEMORY ? DEFAULT_ALLOCATION_INTERVAL : 0;

    bool ignored[COUNT_OF(ignored_knobs)] = {0};
    const char *setting;
    for (size_t i = 0; (setting = arguments_value_at(arguments, "knob", i)); i++)
        if (!apply(setting, options, ignored, error))
            return false;
    warn_about_ignored(ignored);

    if (!options->period_ns)
        options->period_ns =
            options->sampling_mode == SAMPLING_HW ? DEFAULT_HW_PERIOD_NS : DEFAULT_PERIOD_NS;
    return true;
}

const struct cli_option *knobs_at(unsigned analyses, size_t index)
{
    for (const struct knob *knob = knobs; knob < knobs + COUNT_OF(knobs); knob++)
        if ((!knob->analyses || knob->analyses & analyses) && index-- == 0)
            return &knob->option;
    return NULL;
}

void knobs_print_help(unsigned analyses)
{
    puts("\nKnobs:");
    const struct cli_option *knob;
    for (size_t i = 0; (knob = knobs_at(analyses, i)); i++) {
        AUTO_FREE char *term = string_format("%s=%s", knob->name, knob->argument);
        help_print_option(term, knob);
    }
}
