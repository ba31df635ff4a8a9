/* The processes and threads of a recording, as its records tell of them. */
#pragma once

#include "collector/perf_data/recorded_code.h"

struct recorded_process {
    struct process_row row;
    uint32_t id; /* 0 until it has a sample */
    const char *name;
    bool is_jvm;
    size_t ended_as; /* its place among those that ended, from 1 */
    uint32_t
        threads; /* that live; 0 too if it is older than the recording, and they are not known */
    struct address_space space;
    struct code_map generated;
};

enum {
    LINGERING_PROCESSES = 256
};

struct recorded_tasks {
    struct recorded_code *code;
    struct name_pool names;
    struct map processes, threads; /* by id */
    size_t mapping_count, most_mappings;
    /* The last that ended, which can still have samples on their way out. */
    uint32_t ended_pids[LINGERING_PROCESSES];
    size_t ended_count;
};

void recorded_tasks_init(struct recorded_tasks *tasks, struct recorded_code *code);
void recorded_tasks_deinit(struct recorded_tasks *tasks);

/* These two read the body of a record, and keep pointers into it. */
void recorded_tasks_on_name(struct recorded_tasks *tasks, struct cursor body, uint16_t misc,
                            uint64_t time_us);
void recorded_tasks_on_fork(struct recorded_tasks *tasks, struct cursor body, uint16_t misc,
                            uint64_t time_us);
void recorded_tasks_on_exit(struct recorded_tasks *tasks, struct cursor body);
void recorded_tasks_on_mapping(struct recorded_tasks *tasks, pid_t pid,
                               const struct mapping_event *mapping, const char *build_id);

/* Makes the rows that a sample needs, and returns the id of its thread. */
uint32_t recorded_tasks_sampled(struct recorded_tasks *tasks, pid_t pid, pid_t tid,
                                struct recorded_process **process);
