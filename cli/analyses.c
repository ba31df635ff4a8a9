#include "cli/analyses.h"

#include "collector/perf/uarch.h"
#include "common/cleanup.h"
#include "common/text.h"

struct analysis {
    struct choice choice;   /* an old name has no help, and is not listed */
    const char *short_name; /* what {at} stands for */
    unsigned bits;
    enum sampling_mode sampling_mode;
    const char *new_name;
};

static const struct analysis analyses[] = {
    {{"hotspots", "Where CPU time goes."}, .short_name = "hs"},
    {{"advanced-hotspots", "The same with sampling-mode=hw: a sample each millisecond."},
     .short_name = "ah",
     .sampling_mode = SAMPLING_HW},
    {{"threading", "Where threads wait, and on what."},
     .short_name = "tr",
     .bits = ANALYSIS_THREADING},
    {{"concurrency", NULL}, .new_name = "threading"},
    {{"locksandwaits", NULL}, .new_name = "threading"},
    {{"io", "Disk and network waits and bytes, with system metrics."},
     .short_name = "io",
     .bits = ANALYSIS_IO},
    {{"memory-consumption", "Who allocates, in the Java heap and by malloc, and what stays live."},
     .short_name = "mc",
     .bits = ANALYSIS_MEMORY},
    {{"uarch-exploration", "Hardware counters for each function: CPI and miss rates."},
     .short_name = "ue",
     .bits = ANALYSIS_UARCH},
    {{"general-exploration", NULL}, .new_name = "uarch-exploration"},
    /* The last is for -collect-with. */
    {{"runsa", "Sample the events of -knob event-config."},
     .short_name = "runsa",
     .bits = ANALYSIS_EVENTS},
};

enum {
    FIRST_COLLECTOR = COUNT_OF(analyses) - 1
};

static struct choice analysis_at(size_t index)
{
    return index < FIRST_COLLECTOR ? analyses[index].choice : (struct choice){0};
}

static struct choice collector_at(size_t index)
{
    return index == 0 ? analyses[FIRST_COLLECTOR].choice : (struct choice){0};
}

const struct choices analysis_types = {
    .noun = "analysis type",
    .at = analysis_at,
};

const struct choices collector_types = {.noun = "collector", .at = collector_at};

static const struct analysis *analysis_named(const char *name)
{
    const struct analysis *analysis = analyses;
    while (!text_equals(analysis->choice.name, name))
        analysis++;
    return analysis->new_name ? analysis_named(analysis->new_name) : analysis;
}

bool analyses_choose(const struct choices *types, const char *list,
                     struct collection_options *options, struct error *error)
{
    AUTO_FREE char *copy = string_copy(list);
    CLEANUP(buffer_deinit) struct buffer names = {0};
    bool is_chosen[COUNT_OF(analyses)] = {0};
    for (char *rest = copy; rest;) {
        size_t index;
        if (!choices_find(types, strsep(&rest, ","), &index, error))
            return false;
        const struct analysis *analysis = analysis_named(choices_at(types, index).name);
        if (is_chosen[analysis - analyses])
            continue;
        is_chosen[analysis - analyses] = true;
        /* The first gives the result its name and its main metric. */
        if (!names.size)
            options->result_name.analysis = analysis->short_name;
        buffer_printf(&names, "%s%s", names.size ? "," : "", analysis->choice.name);
        options->analyses |= analysis->bits;
        options->sampling_mode = MAX(options->sampling_mode, analysis->sampling_mode);
    }
    options->analysis = buffer_take_text(&names);
    return true;
}

unsigned analyses_bits(const struct choices *types, const char *list)
{
    struct collection_options options = {0};
    struct error ignored;
    bool is_valid = list && analyses_choose(types, list, &options, &ignored);
    free(options.analysis);
    return is_valid ? options.analyses : ~0U;
}

static bool prepare_events(struct collection_options *options, struct error *error)
{
    if (options->analyses & ANALYSIS_UARCH && !uarch_add_events(&options->events, error))
        return false;
    if (!options->events.count) {
        error_usage(error, "runsa needs the events to sample");
        return error_hint(error, "add -knob event-config=EVENT[:sa=N],..., such as "
                                 "event-config=cycles,page-faults");
    }
    if (options->sampling_mode == SAMPLING_SW) {
        error_usage(error, "events come from perf_event, which sampling-mode=sw never uses");
        return error_hint(error, "leave that knob out");
    }
    options->sampling_mode = SAMPLING_HW;
    return perf_events_check(&options->events, error);
}

bool analyses_prepare(struct collection_options *options, struct error *error)
{
    if (options->analyses & ANALYSIS_MEMORY && !options->collect_stacks) {
        error_usage(error, "memory-consumption finds who allocates in the stack");
        return error_hint(error, "leave out -knob enable-stack-collection=false");
    }
    return !(options->analyses & (ANALYSIS_EVENTS | ANALYSIS_UARCH)) ||
           prepare_events(options, error);
}
