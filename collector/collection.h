/* One run of the collector, from starting the target to the closed result. */
#pragma once

#include <sched.h>
#include <stdint.h>
#include <sys/types.h>

#include "collector/container/container.h"
#include "collector/perf/event.h"
#include "common/error.h"
#include "result/job.h"

enum sampling_mode {
    SAMPLING_AUTO,
    SAMPLING_HW,
    SAMPLING_SW,
};

enum agent_policy {
    AGENT_AUTO,
    AGENT_ON,
    AGENT_OFF,
};

enum target_kind {
    TARGET_LAUNCH,
    TARGET_ATTACH,
    TARGET_SYSTEM,
};

enum runtime_mode {
    RUNTIME_MIXED,
    RUNTIME_NATIVE,  /* each run of Java frames is one frame */
    RUNTIME_MANAGED, /* only Java frames */
};

/* What is collected beside CPU time. */
enum analysis_bit {
    ANALYSIS_EVENTS = 1,
    ANALYSIS_UARCH = 2,
    ANALYSIS_THREADING = 4,
    ANALYSIS_IO = 8,
    ANALYSIS_MEMORY = 16,
};

struct collection_options {
    char *analysis;                 /* the names, with commas */
    struct result_name result_name; /* its pid is filled in once the target has one */
    bool renames_result;            /* a name that is taken gets a suffix, and is no error */
    char *source_dirs;              /* for FACT_SOURCE_DIRS; or NULL */
    const struct job_rank *job;     /* NULL unless we are a rank of one */
    char *const *labels;            /* `KEY=VALUE`s, NULL-terminated; or NULL */
    const struct debug_folders *debug_folders; /* may be NULL */
    const char *prof_version;

    unsigned analyses; /* their bits */
    enum target_kind target_kind;
    char *const *command;    /* to launch, NULL-terminated; may go with TARGET_SYSTEM too */
    const char *working_dir; /* NULL for ours */
    pid_t pid;               /* to attach to */
    /* If it has an id, `pid` is its oldest process, and all its others are targets too. */
    struct container container;
    bool follow_children;
    bool detach_on_stop;
    uint64_t kill_after_ns; /* from SIGTERM to SIGKILL when we end the target */

    const char *agent_path;
    enum agent_policy agent_policy;
    /* The agent in `pid` started us, has a channel with this token, and waits at exit for the
     * result to be whole. NULL otherwise. */
    const char *agent_token;

    enum sampling_mode sampling_mode;
    enum runtime_mode runtime_mode;
    uint64_t period_ns;
    uint32_t allocation_interval; /* in bytes; 0 without ANALYSIS_MEMORY */
    bool collect_stacks;
    bool collect_memory_bandwidth;
    bool per_cpu;
    bool never_per_cpu; /* not even for a target that switches very often */
    bool has_cpu_mask;
    cpu_set_t cpu_mask;
    struct perf_events events;

    /* For each of these, 0 is none. */
    uint64_t duration_ns;
    uint64_t resume_after_ns; /* implies `start_paused` */
    uint64_t data_limit_bytes;
    uint64_t ring_buffer_ns;
    uint64_t rotate_ns;
    uint64_t keep_count;
    bool start_paused;
};

static inline bool collection_samples_whole_cpus(const struct collection_options *options)
{
    return options->per_cpu || options->target_kind == TARGET_SYSTEM;
}

struct collection_progress {
    uint64_t elapsed_ns;
    uint64_t samples;
    uint64_t lost;
};

/* Called on the thread that runs the collection, so they must not block for long. */
struct collection_observer {
    void (*started)(void *context, const char *result_dir, pid_t pid); /* pid 0 for no one target */
    void (*progress)(void *context, const struct collection_progress *progress); /* 4 a second */
    void (*notice)(void *context, const char *message);
    void (*warning)(void *context, const char *message);
    void *context;
};

enum target_end {
    TARGET_ENDED,    /* by itself, or by someone else's signal */
    TARGET_STOPPED,  /* by us or by the user's Ctrl-C, because the collection was stopped */
    TARGET_RUNNING,  /* it was let go */
    TARGET_NOT_OURS, /* we launched none, and have no status */
};

struct collection_outcome {
    char *result_dir; /* the last one; the caller's to free, and also set on failure if it holds
                         samples */
    enum target_end target_end;
    int wait_status;          /* as waitpid() gives it, for the first two */
    const char *failure_hint; /* what to try if the target failed; or NULL */
    struct collection_progress totals;
    bool is_last; /* of a job's ranks, the one that finished last; true outside a job */
};

/* Handles SIGINT, SIGTERM and SIGHUP itself while it runs. */
bool collection_run(const struct collection_options *options,
                    const struct collection_observer *observer, struct collection_outcome *outcome,
                    struct error *error);
