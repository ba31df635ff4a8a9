/* Collection Quality: how far the profile can be trusted. Scripts rely on the ids. */
#include <inttypes.h>

#include "report/summary/summary.h"
#include "result/gaps.h"
#include "result/vocabulary.h"

#define KERNEL_REMEDY "to see it, run as root or set the sysctl kernel.perf_event_paranoid=1"

static const struct loss {
    const char *id;
    const char *count_key;
    const char *reason;
} losses[] = {
    {"lost.ring-full", COUNT_LOST_RING, "the kernel's buffer filled up before prof could read it"},
    {"lost.throttled", COUNT_LOST_THROTTLED, "the kernel throttled the rate (an estimate)"},
    {"lost.backlog", COUNT_LOST_BACKLOG, "prof fell behind the samples"},
};

/* One without a reason is the total of those after it, for scripts. */
static const struct doubt {
    const char *id;
    const char *name;
    uint32_t bits;
    const char *reason;
} doubts[] = {
    {"truncated", "Truncated", TRUNCATED_BITS, NULL},
    {"truncated.copy", "Truncated", SAMPLE_BIT(SAMPLE_TRUNCATED_COPY),
     "the stack was deeper than its copy"},
    {"truncated.page", "Truncated", SAMPLE_BIT(SAMPLE_TRUNCATED_PAGE),
     "the copy ended at a page that the kernel could not read"},
    {"truncated.depth", "Truncated", SAMPLE_BIT(SAMPLE_TRUNCATED_DEPTH),
     "the stack had more frames than the limit"},
    {"broken", "Broken", BROKEN_BITS, NULL},
    {"broken.native", "Broken", SAMPLE_BIT(SAMPLE_BROKEN_NATIVE),
     "native code without a usable unwind rule or frame pointer"},
    {"broken.jvm", "Broken", SAMPLE_BIT(SAMPLE_BROKEN_JVM),
     "no caller was found for a frame of the JVM's generated code"},
    {"broken.unmapped", "Broken", SAMPLE_BIT(SAMPLE_BROKEN_UNMAPPED),
     "an address in no known code"},
    {"broken.unreadable", "Broken", SAMPLE_BIT(SAMPLE_BROKEN_UNREADABLE),
     "the JVM's tables are unknown or could not be read"},
    {"unnamed", "Unnamed", UNNAMED_BITS, NULL},
    {"unnamed.java", "Unnamed", SAMPLE_BIT(SAMPLE_UNNAMED_JAVA),
     "a Java method whose name could not be read"},
    {"unnamed.unloaded", "Unnamed", SAMPLE_BIT(SAMPLE_UNNAMED_UNLOADED),
     "a Java method whose class or code may have been unloaded"},
    {"unnamed.native", "Unnamed", SAMPLE_BIT(SAMPLE_UNNAMED_NATIVE),
     "a native frame without a symbol, shown by its address"},
    {"unnamed.kernel", "Unnamed", SAMPLE_BIT(SAMPLE_UNNAMED_KERNEL),
     "a kernel frame without a symbol; if all are, prof -doctor says why"},
    {"scanned", "Finished by a scan", SAMPLE_BIT(SAMPLE_SCANNED),
     "a caller was found by a checked search, not by a rule"},
    {"live-read", "Finished by a live read", SAMPLE_BIT(SAMPLE_LIVE_READ),
     "frames beyond the copy were read from the running thread, and checked"},
    {"late", "Unwound late", SAMPLE_BIT(SAMPLE_UNWOUND_LATE),
     "prof was held up, and the JVM may have replaced the code meanwhile"},
    {"heap-frames", "Frames on the heap", SAMPLE_BIT(SAMPLE_HEAP_FRAMES),
     "a virtual thread's older frames, shown as " FUNCTION_HEAP_FRAMES},
    {"coarse-inlining", "Coarse inlining", SAMPLE_BIT(SAMPLE_COARSE_INLINING),
     "lines and inlined methods are approximate; start the JVM with "
     "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"},
};

uint64_t summary_lost_samples(const struct summary *summary)
{
    uint64_t lost = 0;
    for (size_t i = 0; i < COUNT_OF(losses); i++)
        lost += result_count(summary->result, losses[i].count_key);
    return lost;
}

static void add_count(struct table *section, const char *id, const char *name, uint64_t count,
                      uint64_t whole, const char *reason)
{
    section_add(section, (struct item){id, name, cell_number(CELL_COUNT, count),
                                       cell_percent(count, MAX(whole, 1)), reason,
                                       .is_minor = !count || !reason});
}

static void add_losses(struct table *section, const struct summary *summary)
{
    uint64_t lost = summary_lost_samples(summary), due = summary->profile->sample_count + lost;
    add_count(section, "lost", "Lost", lost, due, NULL);
    for (size_t i = 0; i < COUNT_OF(losses); i++)
        add_count(section, losses[i].id, "Lost", result_count(summary->result, losses[i].count_key),
                  due, losses[i].reason);

    uint64_t records = result_count(summary->result, COUNT_LOST_AGENT);
    section_add(section, (struct item){"agent-records-lost", "Lost agent records",
                                       cell_number(CELL_COUNT, records),
                                       .detail = "about compiled code and threads; not samples",
                                       .is_minor = !records});
    uint64_t calls = result_count(summary->result, COUNT_LOST_IO_CALLS);
    if (calls)
        section_add(section,
                    (struct item){"io-calls-lost", "Lost I/O calls", cell_number(CELL_COUNT, calls),
                                  .detail = "their bytes are not counted"});
}

static const char *explain_unseen(const struct summary *summary)
{
    const struct run_times *times = &summary->times;
    if (!times->unseen)
        return NULL;
    /* Without perf_event, one sample stands for all the periods in a tick of the kernel. */
    uint64_t weight = MAX(times->period, times->sampled / MAX(summary->profile->sample_count, 1));
    if ((__uint128_t)summary_lost_samples(summary) * weight >= times->unseen / 2)
        return "the time of the lost samples";
    if (result_fact(summary->result, 0, FACT_UNSAMPLED))
        return "a process could not be sampled; see Not Sampled below";
    if (times->short_threads_explain_unseen)
        return describer_format(summary->describer,
                                "%" PRIu64 " threads ended before their first sample",
                                result_count(summary->result, COUNT_SHORT_THREADS));
    return "in the kernel's account but in no sample, such as each thread's last part-interval";
}

static const char *explain_hidden_kernel(const struct summary *summary)
{
    const char *why = result_fact(summary->result, 0, FACT_KERNEL_HIDDEN);
    if (!why)
        return NULL;
    return describer_format(summary->describer, "%s; " KERNEL_REMEDY, why);
}

static void add_unsampled(struct table *section, const struct summary *summary)
{
    const struct run_times *times =
        summary->has_cpu_time ? &summary->times : &(struct run_times){0};
    section_add(section,
                (struct item){"unsampled.kernel", "Unsampled kernel time",
                              cell_seconds(times->hidden_kernel),
                              cell_percent(times->hidden_kernel, MAX(times->cpu, 1)),
                              explain_hidden_kernel(summary), .is_minor = !times->hidden_kernel});
    section_add(section,
                (struct item){"unsampled.other", "Unsampled time", cell_seconds(times->unseen),
                              cell_percent(times->unseen, MAX(times->cpu, 1)),
                              explain_unseen(summary), .is_minor = !times->unseen});
}

/* A warning says so too, but does not travel with a saved report or page. */
static void add_gaps(struct table *section, const struct result *result)
{
    struct result_gaps gaps = result_gaps_of(result);
    if (gaps.unclosed_parts || gaps.missing_parts)
        section_add(
            section,
            (struct item){"incomplete", "Incomplete parts",
                          cell_number(CELL_COUNT, gaps.unclosed_parts + gaps.missing_parts),
                          .detail = "not closed, or gone: samples are missing from this result"});
}

void summary_add_quality(struct summary *summary)
{
    const struct profile *profile = summary->profile;
    uint64_t taken = profile->sample_count;
    struct table *section = summary_add_section(summary, "quality", "Collection Quality");
    add_gaps(section, summary->result);
    section_add(section,
                (struct item){"samples", "Samples taken", .value = cell_number(CELL_COUNT, taken)});

    uint64_t whole = taken - profile_count_flagged(profile, TRUNCATED_BITS | BROKEN_BITS);
    whole = profile->has_stacks ? whole : 0;
    section_add(section, (struct item){"whole", "Whole stacks", cell_number(CELL_COUNT, whole),
                                       cell_percent(whole, MAX(taken, 1)),
                                       profile->has_stacks ? NULL : "stacks were not collected",
                                       .is_minor = !taken});
    add_losses(section, summary);
    for (const struct doubt *doubt = doubts; doubt < doubts + COUNT_OF(doubts); doubt++)
        add_count(section, doubt->id, doubt->name, profile_count_flagged(profile, doubt->bits),
                  taken, doubt->reason);
    add_unsampled(section, summary);
}
