/* What a collection profiles: a program that we launch, a running process, or the whole system. */
#pragma once

#include "collector/launch/child.h"
#include "collector/process/tracker.h"
#include "collector/signals.h"

struct target {
    const struct collection_options *options;
    const struct collection_observer *observer;
    struct tracker *tracker;
    const struct signals *signals;

    pid_t pid;          /* 0 for the system alone */
    struct child child; /* if `options->command` names one */
    struct process *attached;
    uint64_t start_ticks;
    uint64_t checked_ns;
    bool container_is_empty;
    char *command; /* as text; NULL for the system alone */
    char *working_dir;
};

/* Forks, or checks that we may attach. Call it before changing signals or limits. */
bool target_init(struct target *target, struct error *error);
void target_deinit(struct target *target);

bool target_is_launched(const struct target *target);

/* Lets the target run under the sampler, which is ready. */
bool target_start(struct target *target, struct error *error);
/* Before sampling starts. Fails only if the agent was demanded. */
bool target_load_agent(struct target *target, struct error *error);
/* For a collection that never began. */
void target_abandon(struct target *target);

bool target_has_ended(struct target *target, uint64_t now_ns);

/* How a launched target that has ended failed, as words that follow its name; or NULL. */
char *target_failure(const struct target *target);

/* These are for a launched target. The first is false if a signal or the deadline came first. */
bool target_await(struct target *target, uint64_t deadline_ns);
void target_end(struct target *target);
