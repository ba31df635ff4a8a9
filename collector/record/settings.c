#include "collector/record/settings.h"

#include "collector/record/platform.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "result/vocabulary.h"

static char *cpu_list(const cpu_set_t *cpus)
{
    struct buffer text = {0};
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus))
            buffer_printf(&text, "%s%d", text.size ? "," : "", cpu);
    return buffer_take_text(&text);
}

void settings_record(struct recorder *recorder, const struct target *target)
{
    static const char *const target_kinds[] = {
        [TARGET_LAUNCH] = "launch", [TARGET_ATTACH] = "attach", [TARGET_SYSTEM] = "system"};
    const struct collection_options *options = target->options;
    AUTO_FREE char *period = string_format("%lu", options->period_ns);
    AUTO_FREE char *ring_buffer =
        options->ring_buffer_ns ? string_format("%lu", options->ring_buffer_ns / NS_PER_US) : NULL;
    AUTO_FREE char *cpus = options->has_cpu_mask ? cpu_list(&options->cpu_mask) : NULL;
    const struct job_rank *job = options->job;
    AUTO_FREE char *rank = job ? string_format("%lu", job->rank) : NULL;
    AUTO_FREE char *rank_count = job && job->size ? string_format("%lu", job->size) : NULL;
    const char *const facts[][2] = {
        {FACT_RANK, rank},
        {FACT_RANK_COUNT, rank_count},
        {FACT_ANALYSIS, options->analysis},
        {FACT_PROF_VERSION, options->prof_version},
        {FACT_TARGET, target_kinds[options->target_kind]},
        {FACT_COMMAND, target->command},
        {FACT_WORKING_DIR, target->working_dir},
        {FACT_SOURCE_DIRS, options->source_dirs},
        {FACT_SAMPLING_INTERVAL, period},
        {FACT_SAMPLING_SCOPE, options->target_kind == TARGET_SYSTEM ? "system"
                              : options->per_cpu                    ? "per-cpu"
                                                                    : "thread"},
        {FACT_SAMPLING_CPUS, cpus},
        {FACT_STACKS, options->collect_stacks ? "true" : "false"},
        {FACT_RING_BUFFER, ring_buffer},
    };
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (facts[i][1])
            recorder_add_fact(recorder, WHOLE_COLLECTION, facts[i][0], facts[i][1]);
    for (char *const *label = options->labels; label && *label; label++) {
        const char *equals = strchrnul(*label, '=');
        AUTO_FREE char *key =
            string_format(FACT_LABEL_PREFIX "%.*s", (int)(equals - *label), *label);
        recorder_add_fact(recorder, WHOLE_COLLECTION, key, equals + (*equals != '\0'));
    }
    platform_record(recorder);
}
