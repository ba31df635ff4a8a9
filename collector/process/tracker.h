/*
 * Follows the targets' processes and threads, and takes each sample to the recorder. A sample
 * source reports events in the order in which they happened.
 */
#pragma once

#include "collector/process/process.h"

struct tracker_options {
    bool whole_stacks;
    bool follows_children;
    bool sees_others; /* the source also reports processes that are not targets */
    size_t max_open_files;
};

struct tracker;
struct tracker *tracker_create(const struct tracker_options *options);
/* The recorder must have finished. */
void tracker_destroy(struct tracker *tracker);

void tracker_set_recorder(struct tracker *tracker, struct recorder *recorder);
const char *tracker_agent_token(const struct tracker *tracker);

/* The process is about to exec the target. `agent_absence` says why it gets no agent, or is NULL.
 */
void tracker_add_launched(struct tracker *tracker, pid_t pid, const char *agent_absence);
/* Why no JVM at all gets an agent. */
void tracker_set_agent_absence(struct tracker *tracker, const char *reason);

void tracker_begin_drain(struct tracker *tracker);
void tracker_on_fork(struct tracker *tracker, uint64_t time_ns, pid_t parent_pid, pid_t parent_tid,
                     pid_t pid, pid_t tid);
void tracker_on_exit(struct tracker *tracker, uint64_t time_ns, pid_t pid, pid_t tid);
void tracker_on_name(struct tracker *tracker, uint64_t time_ns, pid_t pid, pid_t tid,
                     const char *name, bool is_exec);
void tracker_on_mapping(struct tracker *tracker, uint64_t time_ns, pid_t pid,
                        const struct mapping_event *mapping);
void tracker_on_sample(struct tracker *tracker, const struct raw_sample *sample);
/* `key` is one of the COUNT_LOST_ keys. */
void tracker_on_loss(struct tracker *tracker, uint64_t time_ns, const char *key, uint64_t count);
void tracker_end_drain(struct tracker *tracker, bool is_last);

/* Records counts and late names, and forgets what has ended. Call it a few times a second. */
void tracker_tidy(struct tracker *tracker, uint64_t now_ns);
/* Frees the names and files that nothing uses. The recorder must be idle. */
void tracker_sweep(struct tracker *tracker);

/* Samples should be unwound as soon as can be. */
bool tracker_is_urgent(const struct tracker *tracker, uint64_t now_ns);
uint64_t tracker_sample_count(const struct tracker *tracker);
uint64_t tracker_lost_count(const struct tracker *tracker);

struct pid_list;
void tracker_list_live(const struct tracker *tracker, struct pid_list *list);
/* Lets the agents go idle, once no more is to be recorded. */
void tracker_release_agents(struct tracker *tracker);
