/* The collector's end of the channel from an agent. See common/agent_wire.h. */
#pragma once

#include <sys/types.h>

#include "collector/code/code_map.h"
#include "common/agent_wire.h"

struct agent_link;

/* A new token, which names this collector's channels. */
void agent_token_create(char token[AGENT_TOKEN_SIZE + 1]);

/* NULL while the process has no channel with that token. */
struct agent_link *agent_link_connect(pid_t pid, const char *token);
/* The same, with an order to sample Java allocations every so many bytes, unless that is 0. */
struct agent_link *agent_link_connect_ordering(pid_t pid, const char *token,
                                               uint32_t allocation_interval);
uint32_t agent_link_allocation_answer(const struct agent_link *link);
/* The agent then frees its side and goes idle. */
void agent_link_destroy(struct agent_link *link);

uint32_t agent_link_features(const struct agent_link *link);

/* Has a JVM's agent start the signal sampler. The second tells its answer. */
void agent_link_order_sampling(struct agent_link *link, const struct sample_plan *plan);
enum agent_sampling agent_link_sampling(const struct agent_link *link);

/* Gets the records that are not about code. */
typedef void agent_record_handler(void *context, const struct agent_record_header *header,
                                  struct cursor body);

/* Takes all waiting records, and returns how many have been lost since the last call. */
uint64_t agent_link_drain(struct agent_link *link, struct code_map *code_map,
                          agent_record_handler *handle, void *context);

/* The JVM is waiting to exit, so that its last samples can be unwound. */
bool agent_link_wants_exit(const struct agent_link *link);
void agent_link_allow_exit(struct agent_link *link);
