/* What a source that samples through the agent needs of the tracker. */
#pragma once

#include "collector/process/tracker.h"

/* The channel to a process's JVMTI agent, until the next event; or NULL. */
struct agent_link *tracker_jvm_agent(const struct tracker *tracker, pid_t pid);
/* A JVM that is read from outside, with no such agent to hold it at its exit. */
bool tracker_is_unaided_jvm(const struct tracker *tracker, pid_t pid);

/* For a process that has the agent's library whether or not it opens a channel, and says when. */
void tracker_on_preloaded_mapping(struct tracker *tracker, uint64_t time_ns, pid_t pid,
                                  const struct mapping_event *mapping);
void tracker_on_channel(struct tracker *tracker, pid_t pid);
