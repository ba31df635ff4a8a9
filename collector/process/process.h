/* One program of a target, from its fork or exec to its end or its next exec. */
#pragma once

#include "collector/agent_link.h"
#include "collector/jit/jit.h"
#include "collector/process/requests.h"
#include "collector/process/thread.h"
#include "collector/unwind/unwinder.h"

/* What all the processes of a collection have in common. */
struct process_commons {
    struct binary_store binaries;
    struct name_pool names;
    char agent_token[AGENT_TOKEN_SIZE + 1];
    struct request_queue requests;
    struct jit_support jit_support;
    pid_t held_at_exit;           /* its agent waits for the result to be whole */
    const char *agent_absence;    /* why no JVM gets an agent, or NULL */
    uint32_t allocation_interval; /* that each JVM's agent is to sample at; or 0 */
    uint64_t new_threads;         /* not yet counted in the result */
};

struct process {
    struct subject subject;
    struct process_commons *commons;
    char *name;
    char *container; /* its label, or NULL; until it is looked up, that of its forebears */
    bool knows_container;
    pid_t inner_pid; /* 0 until it is looked up */
    struct map threads;
    size_t live_threads;
    uint64_t exited_ns;
    uint64_t described_segment;
    uint64_t drain; /* the last in which it was sampled */
    bool is_sampled;
    bool is_attended; /* it has a JVM or an agent, which each drain looks after */
    bool awaits_exec; /* still our own code, which only sampling whole CPUs can see */

    struct target_memory memory;
    struct address_space space;
    struct code_map code_map;
    struct jit *jit;

    struct process_jvm {
        uint64_t library_address; /* in libjvm's code; 0 if this is no JVM */
        struct binary *library;   /* held for the reader */
        bool has_code_cache;
        struct hotspot *reader;
        char *problem;     /* why there is no reader, or it can read no more */
        unsigned refusals; /* in a row */
        char *release;
        char *main_class;

        uint64_t next_thread_names_ns;
        uint64_t thread_names_paid_ns; /* when the readings so far are within their share */
        bool wants_all_names;
    } jvm;

    struct process_agent {
        struct agent_link *link;
        uint64_t expected_until_ns;
        bool wants_exit;
        char *absence; /* why a JVM here has none, if we know */
    } agent;
};

struct process *process_create(struct process_commons *commons, pid_t pid, uint64_t start_ns);
void process_destroy(struct process *process);

void process_set_name(struct process *process, const char *name);
/* Looks it up, once. A process that has ended by now keeps what it inherited. */
const char *process_container(struct process *process);
void process_map(struct process *process, const struct mapping_event *mapping);
/* For a process whose start, or some of whose records, we have missed. */
void process_read_procfs(struct process *process);

/* Creates the thread if it is new. */
struct thread *process_thread(struct process *process, pid_t tid, uint64_t time_ns);

void process_end_thread(struct process *process, struct thread *thread, uint64_t time_ns);

/* By the id that the process itself sees, in its own pid namespace. */
struct thread *process_find_inner_thread(struct process *process, pid_t inner_tid);

/* Tells the recorder its facts, unless it knows them. */
void process_describe(struct process *process, struct recorder *recorder);
