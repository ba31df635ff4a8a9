/* Looks after the JVM in a process, if it has one: its reader, its agent and its threads' names. */
#pragma once

#include "collector/process/process.h"

void process_jvm_deinit(struct process *process);
void process_jvm_notice_mapping(struct process *process, const struct mapping *mapping);

/* Looks for its channel, for a while. */
void process_jvm_expect_agent(struct process *process);

/* Starts the reader once the JVM is far enough. */
void process_jvm_start_reader(struct process *process);

/* These two go around each run of samples. The first returns how many agent records were lost. */
uint64_t process_jvm_begin_drain(struct process *process, uint64_t now_ns);
void process_jvm_end_drain(struct process *process, uint64_t now_ns, bool is_last);

void process_jvm_describe(const struct process *process, struct recorder *recorder);
