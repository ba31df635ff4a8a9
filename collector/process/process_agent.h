/* Looks after the agent in a process: a JVM's, or the library behind a program's own calls. */
#pragma once

#include "collector/process/process.h"

/* The agent then goes idle. */
void process_agent_deinit(struct process *process);

/* Looks for its channel, for a while. */
void process_agent_expect(struct process *process);
void process_agent_notice_mapping(struct process *process, const struct mapping *mapping);

/* These two go around each run of samples. The first returns how many records were lost. */
uint64_t process_agent_drain(struct process *process, uint64_t now_ns);
void process_agent_allow_exit(struct process *process);

/* Whether a JVM has it, and so waits for us before it exits. */
bool process_agent_is_loaded(const struct process *process);
/* For a JVM: "loaded", or why it has no agent. */
const char *process_agent_state(const struct process *process);
