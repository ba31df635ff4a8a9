/* What the sections of the summary share. Internal to report/summary/. */
#pragma once

#include "report/activity.h"
#include "report/report.h"

/* All in nanoseconds. */
struct run_times {
    uint64_t start; /* above 0 once a ring buffer has moved on */
    uint64_t elapsed;
    uint64_t paused;
    uint64_t period; /* of sampling; 0 if unknown */
    uint64_t sampled;
    uint64_t hidden_kernel; /* in the kernel, where sampling was not permitted */
    uint64_t unseen;        /* the rest of the kernel's account, if beyond sampling error */
    uint64_t cpu;           /* the sum of these three */
    bool short_threads_explain_unseen;
};

struct run_times
run_times_compute(const struct profile *profile); /* of CPU time, if there is any */

bool exceeds_sampling_error(uint64_t gap, uint64_t expected, uint64_t period);

struct activity_split {
    uint64_t weights[ACTIVITY_COUNT];
    uint64_t interpreted; /* a part of ACTIVITY_JAVA */
};

/* The profile must keep the kinds of threads apart. */
struct activity_split activity_split_compute(const struct profile *profile);

struct summary {
    struct report *report;
    struct describer *describer;
    const struct result *result;
    const struct query *query;
    const struct profile *profile;
    bool has_cpu_time;
    struct run_times times;
    struct activity_split split;
    size_t limit; /* 0 if none was asked for */
    /* From summary_add_job(). */
    size_t rank_count;
    size_t host_count;
    const char *imbalance_advice;
};

/* `kind` is a value of FACT_TARGET. */
bool summary_target_is(const struct summary *summary, const char *kind);
size_t summary_list_length(const struct summary *summary);
/* Whether text leaves out this row of a ranked list. */
bool summary_is_minor_rank(const struct summary *summary, size_t row, uint64_t weight,
                           uint64_t whole);

/* A row of a section that lists named values. */
struct item {
    const char *id;
    const char *name;
    struct cell value;
    struct cell percent;
    const char *detail;
    uint32_t depth;
    bool is_minor;
};

struct table *summary_add_section(struct summary *summary, const char *id, const char *title);
void section_add(struct table *section, struct item item);

bool summary_add_metrics(struct summary *summary, struct error *error);
bool summary_add_sources(struct summary *summary, struct error *error);
void summary_add_job(struct summary *summary);
void summary_add_functions(struct summary *summary);
void summary_add_totals(struct summary *summary);
void summary_add_readings(struct summary *summary);
void summary_add_threads(struct summary *summary);
void summary_add_marks(struct summary *summary);
void summary_add_split(struct summary *summary);
void summary_add_quality(struct summary *summary);
void summary_add_platform(struct summary *summary);
void summary_add_advice(struct summary *summary);

uint64_t summary_lost_samples(const struct summary *summary);

static inline bool is_at_least_percent(uint64_t part, uint64_t whole, unsigned percent)
{
    return part && (__uint128_t)part * 100 >= (__uint128_t)whole * percent;
}
