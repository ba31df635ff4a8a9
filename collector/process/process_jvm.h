/* Looks after the JVM in a process, if it has one: its reader and its threads' names. */
#pragma once

#include "collector/process/process.h"

void process_jvm_deinit(struct process *process);
void process_jvm_notice_mapping(struct process *process, const struct mapping *mapping);

/* Starts the reader once the JVM is far enough. */
void process_jvm_start_reader(struct process *process);
/* Call before each run of samples, after target_memory_refresh(). */
void process_jvm_refresh(struct process *process);
/* For a JVM that could not be read before. */
void process_jvm_retry_reader(struct process *process);

/* Reads the names of the threads that have run, now and then; the last time, of all. */
void process_jvm_name_threads(struct process *process, uint64_t now_ns, bool is_last, bool is_calm);

void process_jvm_describe(const struct process *process, struct recorder *recorder);
