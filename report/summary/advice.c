/* Advice, where the data call for it. Each rule returns its text, or NULL. */
#include <inttypes.h>

#include "common/clock.h"
#include "common/text.h"
#include "report/summary/summary.h"
#include "result/vocabulary.h"

enum {
    /* With fewer, a share of one half is uncertain by more than 10 points either way. */
    ENOUGH_SAMPLES = 100,
    /* With fewer, not even a rough split can be told. */
    ENOUGH_FOR_SHARES = 20,
};

static const char *percent(const struct summary *summary, uint64_t part, uint64_t whole)
{
    return describer_format(summary->describer, "%.0f%%", 100.0 * (double)part / (double)whole);
}

static uint64_t collecting_ns(const struct run_times *times)
{
    return times->elapsed - times->paused;
}

static bool has_share(const struct summary *summary, uint64_t weight, unsigned at_least_percent)
{
    return summary->profile->sample_count >= ENOUGH_FOR_SHARES &&
           is_at_least_percent(weight, summary->profile->total, at_least_percent);
}

/* Signs are parts of a process's name, which for a JVM has its main class or jar. */
static const struct build_tool {
    const char *clients[4];
    const char *daemon; /* if the client started it, it is in the profile */
    const char *remedy;
} build_tools[] = {
    {{"GradleWrapperMain", "org.gradle.launcher.GradleMain", "gradle-wrapper.jar",
      "gradle-gradle-cli-main"},
     "GradleDaemon",
     "Run Gradle with --no-daemon"},
    {{"mvnd"}, "MavenDaemon", "Run mvn in place of mvnd"},
    {{"sbtn"}, "sbt-launch", "Run sbt without its client"},
    {{"bazel"}, "A-server.jar", "Run Bazel with --batch"},
};

/* A command has much else in it, such as a class path, so only a dotted name counts there. */
static bool has_process_like(const struct result *result, const char *sign)
{
    for (uint32_t id = 1; id < result_row_count(result, TABLE_PROCESSES); id++) {
        const char *command = result_fact(result, id, FACT_COMMAND);
        if (strstr(process_name(result, id), sign) ||
            (command && strchr(sign, '.') && strstr(command, sign)))
            return true;
    }
    return false;
}

static bool has_only_client(const struct result *result, const struct build_tool *tool)
{
    bool has_client = false;
    for (size_t i = 0; i < COUNT_OF(tool->clients) && tool->clients[i]; i++)
        has_client |= has_process_like(result, tool->clients[i]);
    return has_client && !has_process_like(result, tool->daemon);
}

static const char *build_daemon(const struct summary *summary)
{
    if (!summary_target_is(summary, "launch") ||
        summary->times.cpu >= collecting_ns(&summary->times))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(build_tools); i++)
        if (has_only_client(summary->result, &build_tools[i]))
            return describer_format(summary->describer,
                                    "This looks like a build client, whose daemon did the work "
                                    "outside this profile. %s.",
                                    build_tools[i].remedy);
    return NULL;
}

/* Around a pause there is no account that would tell of the kernel time that sampling misses. */
static bool knows_all_cpu_time(const struct summary *summary)
{
    return !result_fact(summary->result, 0, FACT_SAMPLING_CPUS) &&
           !(summary->times.paused && result_fact(summary->result, 0, FACT_KERNEL_HIDDEN));
}

static const char *throttled(const struct summary *summary)
{
    const char *cpus = result_fact(summary->result, 0, FACT_CPU_QUOTA);
    uint64_t periods = result_count(summary->result, COUNT_QUOTA_PERIODS);
    uint64_t held = result_count(summary->result, COUNT_THROTTLED_PERIODS);
    if (!cpus || !periods || !is_at_least_percent(held, periods, 5))
        return NULL;
    return describer_format(summary->describer,
                            "The cgroup used up its CPU quota of %s in %s of its periods, and its "
                            "threads then stood still, which no hotspot shows. Raise the quota "
                            "(--cpus, or limits.cpu in Kubernetes), or run fewer threads.",
                            cpus, percent(summary, held, periods));
}

static const char *mostly_waiting(const struct summary *summary)
{
    uint64_t collecting = collecting_ns(&summary->times);
    uint64_t cpu = summary->times.cpu / MAX(summary->rank_count, (size_t)1);
    if (collecting < NS_PER_S || result_has_metric(summary->result, METRIC_WAIT_TIME) ||
        cpu > collecting / 5 || summary_target_is(summary, "system") ||
        !knows_all_cpu_time(summary) || build_daemon(summary) || throttled(summary))
        return NULL;
    return describer_format(summary->describer,
                            "The threads mostly waited: %s kept one CPU busy for %s of "
                            "the time%s. Hotspots show only the time spent running.",
                            summary->rank_count ? "the average rank" : "together they",
                            percent(summary, cpu, collecting),
                            summary->times.paused ? " outside pauses" : "");
}

static const char *remedy_for_few_samples(const struct summary *summary)
{
    const struct run_times *times = &summary->times;
    if (is_at_least_percent(times->paused, times->elapsed, 90))
        return describer_format(summary->describer,
                                "The collection was paused for %s of the time; -command resume or "
                                "-resume-after ends a pause.",
                                percent(summary, times->paused, times->elapsed));
    const char *longer = result_fact(summary->result, 0, FACT_SAMPLING_CPUS)
                             ? "Profile a longer run or more CPUs"
                         : times->start && result_fact(summary->result, 0, FACT_RING_BUFFER)
                             ? "Use a longer -ring-buffer"
                             : "Profile a longer run";
    return describer_format(summary->describer, "%s%s.", longer,
                            times->period > NS_PER_MS ? ", or add -knob sampling-interval=1" : "");
}

static const char *few_samples(const struct summary *summary)
{
    uint64_t count = summary->profile->sample_count;
    /* These are samples of CPU time, of which a run that is about another metric may have few. */
    CLEANUP(metric_list_deinit) struct metric_list metrics = metric_list_of(summary->result);
    if (count >= ENOUGH_SAMPLES ||
        !text_equals(metrics.items[0].name, summary->profile->metric.name))
        return NULL;
    const char *remedy = remedy_for_few_samples(summary);
    if (!count)
        return describer_format(summary->describer, "No sample was taken. %s", remedy);
    return describer_format(summary->describer,
                            "With only %" PRIu64 " sample%s, all shares are rough. %s", count,
                            count == 1 ? "" : "s", remedy);
}

static const char *lost_samples(const struct summary *summary)
{
    uint64_t lost = summary_lost_samples(summary), due = lost + summary->profile->sample_count;
    if (!is_at_least_percent(lost, due, 1))
        return NULL;
    return describer_format(summary->describer,
                            "%s of the samples were lost, so the tables' times are too low. A "
                            "longer -knob sampling-interval loses fewer.",
                            percent(summary, lost, due));
}

static const char *hidden_kernel(const struct summary *summary)
{
    const struct run_times *times = &summary->times;
    if (!is_at_least_percent(times->hidden_kernel, times->cpu, 10))
        return NULL;
    return describer_format(
        summary->describer,
        "%s of the CPU time was in the kernel, where sampling was not permitted, so the tables "
        "understate code that makes system calls. Collection Quality says how to see it.",
        percent(summary, times->hidden_kernel, times->cpu));
}

static const char *short_threads(const struct summary *summary)
{
    const struct run_times *times = &summary->times;
    /* Every JVM has a few idle threads, which matter only in a run of a few samples. */
    if (!times->short_threads_explain_unseen || times->unseen / 10 < times->period ||
        !is_at_least_percent(times->unseen, times->cpu, 5))
        return NULL;
    return describer_format(summary->describer,
                            "%s of the CPU time was not sampled, since many threads lived shorter "
                            "than the sampling interval. To see them, add -knob per-cpu=true%s.",
                            percent(summary, times->unseen, times->cpu),
                            result_fact(summary->result, 0, FACT_SAMPLERS)
                                ? ", which needs perf_event (see prof -doctor)"
                                : "");
}

static const char *warming_up(const struct summary *summary)
{
    const struct activity_split *split = &summary->split;
    uint64_t compiling = split->weights[ACTIVITY_JIT];
    if (!has_share(summary, compiling, 5) ||
        !has_share(summary, compiling + split->interpreted, 30))
        return NULL;
    return describer_format(
        summary->describer,
        "The JIT was still warming up: %s of the sampled time went to "
        "compiling and interpreting. For the steady state, profile a longer run, or skip its "
        "start with -resume-after.",
        percent(summary, compiling + split->interpreted, summary->profile->total));
}

static const char *heavy_gc(const struct summary *summary)
{
    uint64_t collecting = summary->split.weights[ACTIVITY_GC];
    if (!has_share(summary, collecting, 25))
        return NULL;
    return describer_format(summary->describer,
                            "Garbage collection took %s of the sampled time. Allocate less, or "
                            "give the JVM a larger heap with -Xmx.",
                            percent(summary, collecting, summary->profile->total));
}

static const char *partial_stacks(const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    if (!profile->has_stacks)
        return "Stacks were not collected, so callers and total times are unknown. To get them, "
               "leave out -knob enable-stack-collection=false.";
    uint64_t partial = profile_count_flagged(profile, TRUNCATED_BITS | BROKEN_BITS);
    if (!is_at_least_percent(partial, profile->sample_count, 5))
        return NULL;
    return describer_format(summary->describer,
                            "%s of the stacks do not reach their thread's root, so the total times "
                            "of outer callers are too low. The top-down report has them under "
                            "%s and %s.",
                            percent(summary, partial, profile->sample_count), FUNCTION_TRUNCATED,
                            FUNCTION_BROKEN);
}

static const char *imbalance(const struct summary *summary)
{
    return summary->imbalance_advice;
}

static const char *spinning(const struct summary *summary)
{
    uint64_t spin = summary->profile->by_use[USE_SPIN];
    if (imbalance(summary) || !has_share(summary, spin, 25))
        return NULL;
    return describer_format(summary->describer,
                            "%s of the sampled time went to waiting busily, at barriers, for locks "
                            "or for messages. The callstacks report shows who waited.",
                            percent(summary, spin, summary->profile->total));
}

static const struct rule {
    const char *id;
    const char *name;
    const char *(*advise)(const struct summary *summary);
    bool is_about_cpu_time;
} rules[] = {
    {"build-daemon", "Daemon", build_daemon, true},
    {"throttled", "CPU quota", throttled, false},
    {"mostly-waiting", "Waiting", mostly_waiting, true},
    {"imbalance", "Imbalance", imbalance, true},
    {"spinning", "Spin time", spinning, true},
    {"few-samples", "Few samples", few_samples, false},
    {"lost-samples", "Lost samples", lost_samples, false},
    {"hidden-kernel", "Kernel time", hidden_kernel, true},
    {"short-threads", "Short threads", short_threads, true},
    {"partial-stacks", "Stacks", partial_stacks, false},
    {"jit-warm-up", "Warm-up", warming_up, true},
    {"heavy-gc", "GC", heavy_gc, true},
};

void summary_add_advice(struct summary *summary)
{
    struct table *section = summary_add_section(summary, "advice", "Advice");
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        const char *advice =
            summary->has_cpu_time || !rules[i].is_about_cpu_time ? rules[i].advise(summary) : NULL;
        if (advice)
            section_add(section, (struct item){rules[i].id, rules[i].name, .detail = advice});
    }
}
