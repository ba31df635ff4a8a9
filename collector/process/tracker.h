/*
 * Follows the targets' processes and threads, and takes each sample to the recorder. A sample
 * source reports events in the order in which they happened.
 */
#pragma once

#include "collector/collection.h"
#include "collector/process/process.h"

struct tracker_options {
    bool whole_stacks;
    bool follows_children;
    bool sees_others;   /* the source also reports processes that are not targets */
    bool takes_all;     /* every process is a target */
    bool keeps_account; /* all of the targets' time is sampled, so it can be compared */
    enum runtime_mode runtime_mode;
    size_t max_open_files;
};

struct tracker;
struct tracker *tracker_create(const struct tracker_options *options);
/* The recorder must have finished. */
void tracker_destroy(struct tracker *tracker);

/* From now on samples come from other events, which also report processes that are not targets. */
void tracker_expect_whole_cpus(struct tracker *tracker);
void tracker_set_recorder(struct tracker *tracker, struct recorder *recorder);
struct recorder *tracker_recorder(const struct tracker *tracker);
const char *tracker_agent_token(const struct tracker *tracker);
struct jit_support *tracker_jit_support(struct tracker *tracker);

/* The process is about to exec the target. `agent_absence` says why it gets no agent, or is NULL.
 */
void tracker_add_launched(struct tracker *tracker, pid_t pid, const char *agent_absence);
/* The process is running. It lasts at least until the first drain. */
struct process *tracker_add_attached(struct tracker *tracker, pid_t pid);
void tracker_read_again(struct tracker *tracker, struct process *process);
/* Threads that it has not heard of would not keep the process from counting as ended. */
void tracker_on_unreported_threads(struct tracker *tracker, pid_t pid);
/* With a token, the agent is one that started us, and is held at exit until the tracker goes. */
void tracker_expect_agent(struct tracker *tracker, struct process *process, const char *token);
/* Leaves out of the account what has been used until now. */
void tracker_restart_account(struct tracker *tracker);
/* Why no JVM at all gets an agent. */
void tracker_set_agent_absence(struct tracker *tracker, const char *reason);

/* A pause, a resume or a mark of the user's. It takes effect in the drain that passes its time. */
void tracker_request(struct tracker *tracker, enum agent_record_type type, uint64_t time_ns,
                     const char *name);
bool tracker_is_paused(const struct tracker *tracker);
/* A target has asked for the collection to end. */
bool tracker_wants_detach(const struct tracker *tracker);

/* Takes the agents' records, and returns the time up to which the source is to report. */
uint64_t tracker_begin_drain(struct tracker *tracker);
void tracker_on_fork(struct tracker *tracker, uint64_t time_ns, pid_t parent_pid, pid_t parent_tid,
                     pid_t pid, pid_t tid);
void tracker_on_exit(struct tracker *tracker, uint64_t time_ns, pid_t pid, pid_t tid);
void tracker_on_name(struct tracker *tracker, uint64_t time_ns, pid_t pid, pid_t tid,
                     const char *name, bool is_exec);
void tracker_on_mapping(struct tracker *tracker, uint64_t time_ns, pid_t pid,
                        const struct mapping_event *mapping);
void tracker_on_sample(struct tracker *tracker, const struct raw_sample *sample);
enum switch_kind {
    SWITCH_IN,
    SWITCH_BLOCKED,
    SWITCH_PREEMPTED,
};
void tracker_on_switch(struct tracker *tracker, uint64_t time_ns, pid_t pid, pid_t tid,
                       enum switch_kind kind);
void tracker_on_switch_sample(struct tracker *tracker, const struct raw_sample *sample);
/* `key` is one of the COUNT_LOST_ keys. */
void tracker_on_loss(struct tracker *tracker, uint64_t time_ns, const char *key, uint64_t count);
void tracker_end_drain(struct tracker *tracker, bool is_last);

/* Records the waits that go on up to this time, as a pause, a snapshot or a result's end needs. */
void tracker_cut_waits(struct tracker *tracker, uint64_t time_ns);
/* Records counts and late names, and forgets what has ended. Call it a few times a second. */
void tracker_tidy(struct tracker *tracker, uint64_t now_ns);
/* The same, with what a result that is closed now should have besides. Another may follow. */
void tracker_end_result(struct tracker *tracker, uint64_t now_ns);
/* Frees the names and files that nothing uses. The recorder must be idle. */
void tracker_sweep(struct tracker *tracker);

/* Samples should be unwound as soon as can be. */
bool tracker_is_urgent(const struct tracker *tracker, uint64_t now_ns);
/*
 * They may wait a little if for a while no thread, name or mapping has come or gone, no request has
 * been made, no class or code has gone, and no stack has needed more than its copy; and, in a short
 * run, if each JVM has the agent. Returns for how long that has been so, or 0.
 */
uint64_t tracker_calm_ns(const struct tracker *tracker, uint64_t now_ns);
uint64_t tracker_sample_count(const struct tracker *tracker);
uint64_t tracker_lost_count(const struct tracker *tracker);

bool tracker_has_ended(const struct tracker *tracker, pid_t pid);

/* Lets the agents go idle, once no more is to be recorded. */
void tracker_release_agents(struct tracker *tracker);
