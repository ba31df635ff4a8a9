/* Internal to the tracker's files. */
#pragma once

#include "collector/process/account.h"
#include "collector/process/tracker_waits.h"

struct tracker {
    struct tracker_options options;
    struct process_commons commons;
    struct recorder *recorder;
    struct unwinder *unwinder;
    struct unwinder *wait_unwinder; /* always gives whole stacks; made when first needed */
    struct frame_list stack;
    struct frame_list shown_stack; /* what the runtime mode leaves of one */
    struct map processes;
    ARRAY(struct process *) attended;
    struct account account;
    ARRAY(struct follower) followers;
    bool is_catching_up;

    uint64_t created_ns;
    uint64_t drain;
    uint64_t drain_ns;
    uint64_t stirred_ns; /* see tracker_calm_ns() */
    bool missed_records; /* in this drain */
    bool missed_forks;   /* perhaps, since tracker_find_lost_children() */

    uint64_t paused_ns; /* since when the pause is not yet recorded; 0 while sampling */
    bool was_paused;    /* at any time since the counts were recorded */
    bool wants_detach;

    uint64_t samples;
    uint64_t lost;
    uint64_t counted_ns;
    /* Not yet recorded. */
    uint64_t short_threads;
    uint64_t lost_agent_records;
};

#define tracker_tell_followers(tracker, hook, ...)                                                 \
    do {                                                                                           \
        array_for_each(follower, &(tracker)->followers)                                            \
            if (follower->hook)                                                                    \
                follower->hook(follower->context, __VA_ARGS__);                                    \
    } while (0)

struct process *tracker_find_process(struct tracker *tracker, pid_t pid, uint64_t time_ns);
/* Where a sample does not show that its process is a target, a lost fork hides a child. */
void tracker_find_lost_children(struct tracker *tracker);
void tracker_catch_up(struct tracker *tracker, uint64_t until_ns);
void tracker_record_pause(struct tracker *tracker, uint64_t until_ns);
void tracker_forget_process(struct tracker *tracker, struct process *process);
