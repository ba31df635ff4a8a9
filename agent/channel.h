/*
 * The agent's ends of its channels to collectors. Any thread may call these; no signal handler.
 * A forked child starts with no channel.
 */
#pragma once

#include <sys/types.h>

#include "agent/record.h"
#include "common/agent_wire.h"

struct channel_address {
    char token[AGENT_TOKEN_SIZE + 1];
    pid_t collector_pid; /* 0 if we cannot see it */
};

enum channel_role {
    CHANNEL_FOR_REQUESTS, /* only the program's own requests; takes no thread */
    CHANNEL_FOR_JVM,      /* JVMTI's events as well */
    CHANNEL_STANDALONE,   /* the same, to a collector that we started */
};

enum channel_state {
    CHANNEL_CLOSED,
    CHANNEL_WAITING,
    CHANNEL_CONNECTED,
};

/* From `channel=TOKEN,collector=PID`, or NULL. */
bool channel_address_parse(const char *text, struct channel_address *address);

/*
 * The channel closes itself, and frees all that it holds, when its collector goes or never comes.
 * One that is open with this token is used again. Sets errno on failure.
 */
bool channel_open(const struct channel_address *address, enum channel_role role, uint32_t features);
enum channel_state channel_state(const char *token);

/* Waits for a collector that may still come. Returns the interval that it has asked for, or 0. */
uint32_t channel_await_allocation_order(const char *token);
void channel_answer_allocation_order(const char *token, uint32_t answer);

bool channels_are_open(void);
bool channels_want_jvm_events(void);
/* False in a child that was made without fork's handlers, which must make no other call here. */
bool channels_belong_to(pid_t pid);

/*
 * Never waits for a collector: a record that finds no room is counted and dropped. Returns whether
 * any channel took it.
 */
bool channels_send(enum agent_record_type type, const struct record *body);

/* Between these two, this thread's records wait for room, for a second in all at most. */
void channels_begin_burst(void);
void channels_end_burst(void);

/*
 * Lets the collectors read what they still need of this process, for a second at most, and gives
 * one that we started the time to close its result. exit() calls it too.
 */
void channels_wait_before_exit(void);
