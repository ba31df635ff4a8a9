/* Collection and Platform Info: the facts that a result holds. */
#include <inttypes.h>

#include "common/clock.h"
#include "common/text.h"
#include "report/formats/text_width.h"
#include "report/summary/summary.h"
#include "result/vocabulary.h"

enum {
    MOST_JVMS_SHOWN = 6,
    WIDEST_COMMAND = 300,
};

struct shown_fact {
    const char *key;
    const char *name;
    bool is_minor; /* seldom of interest, or said in another row */
};

static const struct shown_fact run_facts[] = {
    {FACT_WORKING_DIR, "Working Directory", true},
    {FACT_ANALYSIS, "Analysis", true},
    {FACT_SAMPLING_MODE, "Sampling Mode", true},
    {FACT_SAMPLING_REASON, "Sampling Mode Reason", true},
    {FACT_SAMPLERS, "Samplers", true},
    {FACT_UNSAMPLED, "Not Sampled", false},
    {FACT_JIT_HINT, "Hint", false},
    {FACT_JAVA_UNSAMPLED, "No Java Allocations", false},
    {FACT_NATIVE_UNSAMPLED, "No Native Allocations", false},
    {FACT_LIVE_LEFT_OUT, "Not Counted as Live", false},
    {FACT_ALLOCATION_INTERVAL, "Allocation Interval (bytes)", true},
    {FACT_SAMPLING_INTERVAL, "Sampling Interval (ns)", true},
    {FACT_SAMPLING_SCOPE, "Sampling Scope", true},
    {FACT_SAMPLING_CPUS, "Sampled CPUs", false},
    {FACT_STACKS, "Stacks Collected", true},
    {FACT_END_REASON, "Ended Because", false},
};

static const struct shown_fact machine_facts[] = {
    {FACT_USER, "User Name", false},
    {FACT_HOST, "Computer Name", false},
    {FACT_OS, "Operating System", false},
    {FACT_KERNEL, "Kernel", false},
    {FACT_CPU_MODEL, "CPU", false},
    {FACT_CPU_COUNT, "Logical CPU Count", false},
    {FACT_PROF_VERSION, "prof Version", true},
};

static void add_text(struct table *section, const char *id, const char *name, const char *text,
                     bool is_minor)
{
    if (text && *text)
        section_add(section, (struct item){id, name, cell_text(text), .is_minor = is_minor});
}

static void add_facts(struct table *section, const struct result *result,
                      const struct shown_fact *facts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_text(section, facts[i].key, facts[i].name, result_fact(result, 0, facts[i].key),
                 facts[i].is_minor);
}

static void add_target(struct table *section, struct summary *summary)
{
    bool is_launch = summary_target_is(summary, "launch");
    const char *container = result_fact(summary->result, 0, FACT_TARGET_CONTAINER);
    add_text(section, FACT_TARGET, "Target",
             is_launch   ? "a program that prof started"
             : container ? describer_format(summary->describer, "the container %s", container)
             : summary_target_is(summary, "system") ? "the whole system"
                                                    : "a running process",
             is_launch);
}

/* A class path or a list of sources would fill the screen, so text shows only the two ends. */
static void add_command(struct table *section, struct summary *summary)
{
    const char *command = result_fact(summary->result, 0, FACT_COMMAND);
    bool is_long = command && text_width(command) > WIDEST_COMMAND;
    add_text(section, FACT_COMMAND, "Command Line", command, is_long);
    if (!is_long)
        return;
    size_t start_size = text_fitting_size(command, WIDEST_COMMAND / 2);
    const char *end =
        command + text_fitting_size(command, text_width(command) - WIDEST_COMMAND / 3);
    add_text(section, "command.short", "Command Line",
             describer_format(summary->describer, "%.*s ... %s", (int)start_size, command, end),
             false);
}

/* If all the processes were in the same one. */
static void add_container(struct table *section, struct summary *summary)
{
    const struct result *result = summary->result;
    const char *shared = NULL;
    for (uint32_t id = 1; id < result_row_count(result, TABLE_PROCESSES); id++) {
        const char *container = result_fact(result, id, FACT_CONTAINER);
        if (result_fact(result, id, FACT_NAME) && (!container || (shared && container != shared)))
            return;
        shared = container ? container : shared;
    }
    add_text(section, FACT_CONTAINER, "Container", shared,
             result_fact(result, 0, FACT_TARGET_CONTAINER));
}

static void add_quota(struct table *section, struct summary *summary)
{
    const struct result *result = summary->result;
    const char *cpus = result_fact(result, 0, FACT_CPU_QUOTA);
    if (!cpus)
        return;
    add_text(section, FACT_CPU_QUOTA, "CPU Quota (CPUs)", cpus, false);
    struct cell throttled = cell_seconds(result_count(result, COUNT_THROTTLED_TIME));
    section_add(section,
                (struct item){"cgroup.throttled-time", "Throttled Time", .value = throttled});
    add_text(section, COUNT_THROTTLED_PERIODS, "Throttled Periods",
             describer_format(summary->describer, "%" PRIu64 " of %" PRIu64,
                              result_count(result, COUNT_THROTTLED_PERIODS),
                              result_count(result, COUNT_QUOTA_PERIODS)),
             false);
}

static void add_ring_buffer(struct table *section, struct summary *summary)
{
    const char *window_us = result_fact(summary->result, 0, FACT_RING_BUFFER);
    if (window_us)
        add_text(section, "ring-buffer", "Ring Buffer",
                 describer_format(summary->describer, "only the last %.15g s are kept",
                                  strtod(window_us, NULL) / US_PER_S),
                 false);
}

/* The facts about sampling, in one line. */
static void add_sampling(struct table *section, struct summary *summary)
{
    const char *mode = result_fact(summary->result, 0, FACT_SAMPLING_MODE);
    const char *reason = result_fact(summary->result, 0, FACT_SAMPLING_REASON);
    const char *scope = result_fact(summary->result, 0, FACT_SAMPLING_SCOPE);
    const char *samplers = result_fact(summary->result, 0, FACT_SAMPLERS);
    if (!mode)
        return;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "%s, every %g ms", mode, (double)summary->times.period / NS_PER_MS);
    if (samplers)
        buffer_printf(&text, ", by %s", samplers);
    if (scope && text_equals(scope, "per-cpu"))
        buffer_printf(&text, ", %s", scope);
    if (result_fact(summary->result, 0, FACT_KERNEL_HIDDEN))
        buffer_append_text(&text, ", user space only");
    if (reason && *reason)
        buffer_printf(&text, " (%s)", reason);
    add_text(section, "sampling", "Sampling",
             describer_format(summary->describer, "%s", buffer_text(&text)), false);
}

/* Text shows only one of the JVMs that are alike, and only a few: a build may start hundreds. */
static void add_jvms(struct table *section, struct summary *summary)
{
    const struct result *result = summary->result;
    struct describer *texts = summary->describer;
    CLEANUP(row_table_deinit) struct row_table kinds;
    row_table_init(&kinds, sizeof(const char *[4]), sizeof(const char *[4]));

    unsigned count = 0, shown = 0;
    for (uint32_t id = 1; id < result_row_count(result, TABLE_PROCESSES); id++) {
        const char *facts[4] = {
            result_fact(result, id, FACT_JVM_VERSION), result_fact(result, id, FACT_JVM_AGENT),
            result_fact(result, id, FACT_JVM_PROBLEM), process_name(result, id)};
        if (!facts[0] && !facts[1] && !facts[2])
            continue;
        size_t known_kinds = kinds.count;
        bool has_problem = facts[2];
        bool is_minor = row_table_intern(&kinds, facts) < known_kinds ||
                        (shown >= MOST_JVMS_SHOWN && !has_problem);
        shown += !is_minor;
        const char *jvm = describer_format(texts, "jvm.%u", ++count);
        const char *process = describer_format(texts, "%s (PID: %u)", process_name(result, id),
                                               result_process(result, id)->pid);
        add_text(section, jvm, "JVM", process, is_minor);

        static const char *const ids[] = {"version", "agent", "problem"};
        static const char *const names[] = {"Version", "Agent", "Problem"};
        for (size_t i = 0; i < COUNT_OF(ids); i++)
            if (facts[i])
                section_add(section,
                            (struct item){describer_format(texts, "%s.%s", jvm, ids[i]), names[i],
                                          cell_text(facts[i]), .depth = 1, .is_minor = is_minor});
    }
    add_text(section, "jvm.count", "JVM Count", describer_format(texts, "%u", count),
             count == shown);
}

static void add_labels(struct table *section, struct summary *summary)
{
    const struct result *result = summary->result;
    AUTO_FREE bool *is_added = alloc_zeroed(result->strings.strings.count, sizeof(bool));
    for (uint32_t id = 1; id < result_row_count(result, TABLE_FACTS); id++) {
        const struct fact_row *fact = RESULT_ROW(result, TABLE_FACTS, fact_row, id);
        const char *key = result_string(result, fact->key);
        if (fact->process || is_added[fact->key] || !text_starts_with(key, FACT_LABEL_PREFIX))
            continue;
        is_added[fact->key] = true;
        const char *name =
            describer_format(summary->describer, "Label %s", key + strlen(FACT_LABEL_PREFIX));
        section_add(section,
                    (struct item){key, name, .value = cell_text(result_fact(result, 0, key))});
    }
}

static void add_start_time(struct table *section, struct summary *summary)
{
    time_t start = (time_t)((summary->result->anchor_unix_ns + summary->times.start) / NS_PER_S);
    struct tm parts;
    char text[32];
    if (gmtime_r(&start, &parts) && strftime(text, sizeof(text), "%F %T UTC", &parts))
        add_text(section, "start-time", "Start Time",
                 describer_format(summary->describer, "%s", text), false);
}

static void add_storage(struct table *section, struct summary *summary)
{
    const struct result *result = summary->result;
    AUTO_FREE char *path = text_printable(result->path);
    add_text(section, "result", "Result", describer_format(summary->describer, "%s", path), false);
    add_text(section, "result.bytes", "Result Size (bytes)",
             describer_format(summary->describer, "%" PRIu64, result->stored_bytes), true);
}

void summary_add_platform(struct summary *summary)
{
    struct table *section =
        summary_add_section(summary, "platform", "Collection and Platform Info");
    add_storage(section, summary);
    add_start_time(section, summary);
    add_target(section, summary);
    add_command(section, summary);
    add_container(section, summary);
    add_quota(section, summary);
    add_facts(section, summary->result, run_facts, COUNT_OF(run_facts));
    add_sampling(section, summary);
    add_ring_buffer(section, summary);
    add_labels(section, summary);
    add_jvms(section, summary);
    if (summary->host_count > 1)
        add_text(section, "machine", "Machine", "one of the job's hosts; the others may differ",
                 false);
    add_facts(section, summary->result, machine_facts, COUNT_OF(machine_facts));
}
