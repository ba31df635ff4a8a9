/*
 * A process that is sampled without perf_event, and so without the kernel's reports on it. What
 * its agent does not tell us, we find in /proc. Internal to this folder.
 */
#pragma once

#include "collector/procfs.h"
#include "collector/software/pace.h"
#include "collector/software/sample_link.h"
#include "collector/software/tracer.h"

/* What all members have in common. */
struct family {
    struct sample_plan plan;
    struct tracker *tracker;
    struct event_queue queue;
    struct tracer *tracer; /* from when it is first needed */
    pid_t child_pid;       /* the launched target; or 0 */
    bool preloads;
    bool used_signals, used_ptrace;
    struct error tracer_failure;
    uint64_t now_ns, previous_ns; /* of this drain and the one before */
    uint64_t lost;
};

enum sampler {
    SAMPLER_UNDECIDED, /* its agent may yet speak up */
    SAMPLER_ORDERED,   /* its JVM's agent has been told to start */
    SAMPLER_SIGNALS,
    SAMPLER_PTRACE,
};

struct member_thread {
    pid_t tid, inner_tid;
    uint64_t begun_ns, name_due_ns;
    char name[SAMPLE_NAME_SIZE]; /* as last reported */
    uint64_t listing;
};

struct member {
    struct family *family;
    pid_t pid;
    uint64_t start_ticks;
    bool leader_has_ended;
    bool has_other_samples; /* for this drain: from another source, or taken in the last */

    /* All the rest is about the program that it runs now. */
    uint64_t begun_ns;
    uint64_t code_address, stack_address; /* an exec changes these */
    enum sampler sampler;
    uint64_t deadline_ns;  /* for the first two samplers */
    uint64_t found_cpu_ns; /* its CPU time when we came upon the program in /proc */
    bool may_preload, was_ordered, is_preloaded, is_confirmed;
    struct sample_link *link;
    pid_t sampled_tid;      /* in this drain; or 0 */
    uint64_t quiet_user_ns; /* its user time at the last check that followed a sample */
    bool has_new_samples;   /* since that check */

    struct member_threads {
        struct map by_tid, by_inner_tid;
        uint64_t listing;
        struct pace pace;
    } threads;

    struct member_mappings {
        struct map known;     /* hashes of those in the last list */
        uint64_t epoch_ns;    /* since when none has gone, as far as samples go */
        uint64_t fingerprint; /* of their sizes */
        uint64_t unloads;
        struct buffer sent; /* the list that the agent is sending */
        bool was_sent;
        struct pace pace;
    } mappings;
};

/* For a process that the tracker knows, or is about to be told of. */
struct member *member_create(struct family *family, pid_t pid, const struct process_stat *stat);
void member_destroy(struct member *member);

/* Nothing of a program comes before its beginning. `text` may be NULL. */
struct event *member_add_event(struct member *member, enum event_kind kind, uint64_t time_ns,
                               pid_t tid, const char *text);

/* It runs another program, which we know of from /proc or from its preloaded agent. */
void member_begin_found_program(struct member *member, const struct process_stat *stat);
void member_begin_preloaded_program(struct member *member, struct sample_link *link);
/* Compares it with /proc. False once it has ended, which is then reported. */
bool member_check(struct member *member);
void member_end(struct member *member);
/* As opposed to having it only until a slow dynamic loader gets to the agent. */
bool member_depends_on_ptrace(const struct member *member);
/* Gathers its events for this drain. */
void member_drain(struct member *member, bool is_last);
/* Once they have been reported. */
void member_end_drain(struct member *member);

/* In member_records.c. */
void member_take_records(struct member *member);
void member_take_traced_sample(struct member *member, struct event *sample);

/* In member_threads.c. */
void member_threads_deinit(struct member *member);
struct member_thread *member_thread(struct member *member, pid_t tid, uint64_t time_ns);
/* By the id that the process itself sees. */
struct member_thread *member_inner_thread(struct member *member, pid_t inner_tid, uint64_t time_ns);
void member_end_thread(struct member *member, struct member_thread *thread, uint64_t time_ns);
void member_list_threads(struct member *member);
/* Reports a name that is new. With none, looks now and then what it is. */
void member_name_thread(struct member *member, struct member_thread *thread, const char *name,
                        uint64_t time_ns);

/* In member_mappings.c. */
void member_mappings_deinit(struct member *member);
/* Whether they may have changed, or have not been read for some time. */
bool member_mappings_are_stale(struct member *member);
/* False if they cannot be read. */
bool member_read_mappings(struct member *member, struct buffer *text);
/* Reports those that are new. False, reporting none, if they are of a later program. */
bool member_report_mappings(struct member *member, char *text, bool must_have_link);
