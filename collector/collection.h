/* One run of the collector, from starting the target to the closed result. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"
#include "result/directory.h"

enum sampling_mode {
    SAMPLING_AUTO,
    SAMPLING_HW,
};

enum agent_policy {
    AGENT_AUTO,
    AGENT_ON,
    AGENT_OFF,
};

struct collection_options {
    const char *analysis;
    struct result_name result_name; /* its pid is filled in once the target has one */
    char *const *command;           /* the target, NULL-terminated */
    const char *working_dir;        /* NULL for ours */
    const char *agent_path;
    const char *prof_version;
    enum agent_policy agent_policy;
    enum sampling_mode sampling_mode;
    uint64_t period_ns;
    uint64_t duration_ns;   /* 0 is unlimited */
    uint64_t kill_after_ns; /* from SIGTERM to SIGKILL when we end the target */
    bool detach_on_stop;
    bool collect_stacks;
    bool per_cpu;
};

struct collection_progress {
    uint64_t elapsed_ns;
    uint64_t samples;
    uint64_t lost;
};

/* Called on the thread that runs the collection, so they must not block for long. */
struct collection_observer {
    void (*started)(void *context, const char *result_dir, pid_t pid);
    void (*progress)(void *context, const struct collection_progress *progress); /* 4 a second */
    void (*notice)(void *context, const char *message);
    void (*warning)(void *context, const char *message);
    void *context;
};

enum target_end {
    TARGET_ENDED,   /* by itself, or by someone else's signal */
    TARGET_STOPPED, /* by us or by the user's Ctrl-C, because the collection was stopped */
    TARGET_RUNNING, /* it was let go */
};

struct collection_outcome {
    char *result_dir; /* the caller's to free; also set on failure if the result holds samples */
    enum target_end target_end;
    int wait_status; /* as waitpid() gives it, unless TARGET_RUNNING */
    struct collection_progress totals;
};

/* Handles SIGINT, SIGTERM and SIGHUP itself while it runs. */
bool collection_run(const struct collection_options *options,
                    const struct collection_observer *observer, struct collection_outcome *outcome,
                    struct error *error);
