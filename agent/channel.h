/* The agent's ends of its channels to collectors. Any thread may call these; no signal handler. */
#pragma once

#include <sys/types.h>

#include "agent/record.h"
#include "common/agent_wire.h"

/* The channel closes itself, and frees all that it holds, when its collector goes or never comes.
 */
bool channel_open(const char *token, pid_t collector_pid, uint32_t features);
bool channels_are_open(void);

/* Never waits for a collector: a record that finds no room is counted and dropped. */
void channels_send(enum agent_record_type type, const struct record *body);

/* Between these two, this thread's records wait for room, for a second in all at most. */
void channels_begin_burst(void);
void channels_end_burst(void);

/* Lets the collectors read what they still need of this process. Waits a second at most. */
void channels_wait_before_exit(void);
